# %% [markdown]
# # 11. Doing better on unseen trees

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - compare all the methods of this book by the score that matters;
# - build a method that ignores what changes from tree to tree, and measure what each step adds;
# - tell a curator whether to collect more images or more trees.
#
# **Time:** 60 minutes.

# %% tags=["parameters"]
# Parameters: None means the default.
data = None
out = None
seed = None
n_jobs = None
family = None
planes = None
resolution = None
crop = None
split = None
folds = None
k_trees = None
lpq_window = None
forest_size = None
codebook_size = None
group_name = None
with_deep = None

# %%
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from woodlib.book import beyond, study
from woodlib.book.chapter import open_chapter
from woodlib.book.keypoint_study import PAPER_FOLDS
from woodlib.errors import Unsupported
from woodlib.evaluation import bootstrap_interval, evaluate, make_folds, predict, same_rows
from woodlib.features.structure import pyramid
from woodlib.features.texture import PARTS, PERTURBATIONS, multiscale_lpq, texture
from woodlib.features.upright import lean, turn, upright
from woodlib.methods import METHODS
from woodlib.models.discriminant import Discriminant
from woodlib.plots.scores import score_curves, score_dots
from woodlib.plots.wood import Picture, gallery
from woodlib.splits import cross_predict

page = open_chapter("11_doing_better_on_unseen_trees", globals())
collection, parameters = page.collection, page.parameters

# %% [markdown]
# [Chapter 7](07_leave_k_trees_out.ipynb) showed how a classifier can recognise the tree and the
# slide instead of the species. The next tree will have grown faster or slower, and its section will
# be thicker, paler, or mounted askew.
#
# **Can we build a method that looks past all that?**
#
# We build `texture`, woodlib's own method, in five steps on one plane, and then set it against the
# methods of both papers.

# %%
plane = collection.planes[0]
one_plane = parameters.but(planes=plane)
strictest, *others = beyond.possible_splits(collection, "texture", one_plane)
tiling = "quarters" if strictest == "tiles" else "whole"
features = METHODS["texture"].features(collection, one_plane.but(augment=tiling))
image, um_per_px = features.tile(0), features.resolution[plane]

page.say(
    "We use the {plane} plane, and score by the **{split}** split.", plane=plane, split=strictest
)
if strictest != "trees":
    page.missing(
        "No {group} can be held out. The scores on this page are therefore optimistic, and cannot "
        "show whether a step helps on unseen {groups}."
    )

# %% [markdown]
# ## Five steps
#
# ### 1. Turn the image upright
#
# LPQ tells a vertical line from a horizontal one. That is useful, since rays and parenchyma bands
# differ in just that way, but only if every image lies the same way.

# %% tags=["hide-input"]
askew = turn(image, 25)
shown = {"as it came": image, "mounted askew": askew, "turned upright": upright(askew)}
page.figure(
    gallery([Picture(pixels, title, um_per_px) for title, pixels in shown.items()], 3),
    "upright",
    "We turned the middle image by 25°. Its main lines were then measured to lean by {angle:.0f}°, "
    "and it was turned back. Each turn costs the corners.",
    angle=abs(lean(askew)),
)

# %% [markdown]
# Write each pixel's gradient as a complex number, $g = g_x + i g_y$. The two edges of a ray have
# opposite gradients, which would cancel. Squaring doubles the angle, so that they agree. Each pixel
# then gets one vote:
#
# $$\text{lean} = \tfrac{1}{2} \arg \operatorname{mean} \frac{g^2}{|g^2| + 0.001}$$
#
# ### 2. Look at three scales
#
# A window of three pixels sees the finest detail, which depends most on the knife and the focus.
# On a halved image the same window sees twice as far.

# %% tags=["hide-input"]
levels = [
    Picture(level, f"reduced {2**n}×", um_per_px and um_per_px * 2**n)
    for n, level in enumerate(pyramid(upright(image), 3))
]
page.figure(
    gallery(levels, 3),
    "pyramid",
    "A Gaussian pyramid. LPQ is taken on each level, with windows of 3 and of 7 pixels.",
)

# %% [markdown]
# A section can be mounted face down, so a mirror image must count as the same wood. Codes that are
# mirror images of each other therefore share a bin, which leaves 64 bins of the 256. Six such
# histograms make 384 features.
#
# ### 3. Use a model that learns what to ignore
#
# A forest takes any difference between the training species at face value. **Linear discriminant
# analysis** (LDA) first measures how the features vary *within* a species, as a covariance
# $\Sigma$. It then names the species whose mean $\mu_s$ is nearest, by a distance in which those
# directions count for little:
#
# $$d_s = (x - \mu_s)^\top \Sigma^{-1} (x - \mu_s)$$
#
# All species share one $\Sigma$, so what the trees of one species teach about variation serves the
# others too. A few trees cannot pin down so large a matrix, and **shrinkage** replaces a share of it
# by a plain sphere. In scikit-learn that is one line.


# %%
def score(X, model):
    """Held-out predictions from the features `X`, which has a row for each row of `features`."""
    return predict(replace(features, views={plane: X}), model, strictest, parameters)


X = features.X  # rows × copies × features; copy 0 is the image itself
lda = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1))
page.say("LDA on the 384 features scores **{lda.accuracy:.0%}**.", lda=score(X[:, 0, :384], lda))

# %% [markdown]
# ### 4. Show it what may change
#
# We know some ways in which the next slide will differ, and we can imitate them. Each training image
# gets copies, and their differences join $\Sigma$.

# %% tags=["hide-input"]
copies = [
    Picture(perturb(upright(image))[:140, :140], name) for name, perturb in PERTURBATIONS.items()
]
page.figure(
    gallery(copies, 4), "copies", "The top left corner of each perturbed copy of one image."
)

# %% [markdown] tags=["exercise"]
# **Question.** Why not simply add the copies to the table as new rows?

# %% [markdown] tags=["solution"]
# A split could then put an image in training and its own copy in the test: the leak of chapter 7,
# only worse. woodlib's `Discriminant` is LDA that takes all copies of an image in one row. It trains
# on all of them, and predicts from the first.

# %% [markdown]
# `Discriminant` mends one more thing. The mean of one tree is a worse guess at its species than the
# mean of three, so a species with few trees seems further from every image. It measures by how much,
# and takes half of that off.
#
# ### 5. Ask for a second opinion
#
# LPQ keeps only signs. Two more descriptions add what a wood anatomist would look at.
# **Granulometry** sieves the image, to find how much of it is bright or dark detail of each size,
# such as vessels and rays. **Arrangement** measures whether edges and lines are spread evenly or come
# in patches, as they do in bands and latewood. Each gets an LDA of its own and a quarter of the vote,
# and LPQ keeps half.
#
# ## What does each step add?

# %%
steps = {
    "the first paper's forest": evaluate(collection, "lpq-rf", strictest, one_plane),
    "upright, with LDA": score(X[:, 0, :64], Discriminant()),
    "+ scales and windows": score(X[:, 0, :384], Discriminant()),
    "+ perturbed copies": score(X[:, :, :384], Discriminant()),
    "+ second opinions": score(X, Discriminant(parts=PARTS)),
}

# %% tags=["hide-input"]
chance = 1 / len(collection.species)
page.figure(
    score_dots(study.score_table(steps, "step"), "step", chance=chance),
    "steps",
    "Accuracy under the {split} split as the steps are added, with 95% intervals. The last line is "
    "`texture`.",
    split=strictest,
)
names = list(steps)
gains = {now: (steps[now], steps[before]) for before, now in zip(names, names[1:], strict=False)}
page.table(
    study.differences(gains | {"all steps": (steps[names[-1]], steps[names[0]])}).rename_axis(
        "step"
    ),
    "gains",
    "What each step adds to the one before, in percentage points. A small collection can seldom "
    "prove a single step.",
    formats={"difference": "+.0f", "95% interval": ".0f"},
)

# %% [markdown]
# ## When the query is turned, blurred or rescaled
#
# Steps 1 and 4 are meant for queries that were not taken as the training images were. To see whether
# they work, we train in one fold, change its test images, and compare `texture` with steps 2 and 3
# alone.

# %%
train, test = make_folds(features.rows, strictest, parameters)[0]
test, y, units = beyond.spread_over(test, 60), features.y, features.groups(strictest)
plain = beyond.changed_features(features, train, beyond.CHANGES["as is"], multiscale_lpq)
contestants = {
    "texture": (
        Discriminant(parts=PARTS).fit(X[train], y[train], units[train]),
        partial(texture, copies=False),
    ),
    "steps 2 and 3 alone": (Discriminant().fit(plain, y[train], units[train]), multiscale_lpq),
}


def after(change, method):
    """For each test image, whether the method names its species after the change."""
    model, describe = contestants[method]
    return model.predict(beyond.changed_features(features, test, change, describe)) == y[test]


right = {(q, m): after(change, m) for q, change in beyond.CHANGES.items() for m in contestants}


# %% tags=["hide-input"]
def with_intervals(correct, unit, *labels):
    """A table of scores from arrays of right and wrong. Whole units are redrawn."""
    unit = np.unique(unit, return_inverse=True)[1]
    rows = [(*key, ok.mean(), *bootstrap_interval(ok, unit)) for key, ok in correct.items()]
    return pd.DataFrame(rows, columns=[*labels, "accuracy", "low", "high"])


robustness = with_intervals(right, units[test], "query", "method")
page.figure(
    score_dots(robustness, "query", "method", chance),
    "robustness",
    "Accuracy on {n:#image} of one fold, after each change, with 95% intervals. The blur has σ = 1.2 "
    "pixels, more than any training copy had.",
    n=len(test),
)
page.say(
    "A quarter turn takes the plain model from {a:.0%} to **{b:.0%}**, and `texture` from {c:.0%} to "
    "**{d:.0%}**.",
    a=right["as is", "steps 2 and 3 alone"].mean(),
    b=right["turned 90°", "steps 2 and 3 alone"].mean(),
    c=right["as is", "texture"].mean(),
    d=right["turned 90°", "texture"].mean(),
)

# %% [markdown]
# ## Every method under every split
#
# One more method can join in. `deep` replaces steps 2, 4 and 5 by DINOv2, a neural network that was
# trained on everyday photographs and is not trained any further here. LDA works on what four of its
# layers see.
#
# Each method keeps the settings and folds of its own chapter. `lpq-concat` and `mvrf` use every
# plane, and the others one; `texture` is shown both ways if there are several.
# The second paper cut no tiles, and its codebooks are slow to learn, so
# the `bof` methods meet the `tiles` split only if there is no other or you set `split` to `tiles`.

# %%
results, left_out = {}, {}
for name, method in METHODS.items():
    if name == "deep" and not parameters.with_deep:
        continue
    settings = parameters if method.uses == "all" else one_plane
    if name.startswith(("sift", "bof")) and parameters.folds is None:
        settings = settings.but(folds=PAPER_FOLDS)
    slow = name.startswith("bof") and parameters.split != "tiles"
    splits = [strictest, *(one for one in others if not (slow and one == "tiles"))]
    try:
        scored = [evaluate(collection, name, one, settings) for one in splits]
    except Unsupported as error:
        left_out.setdefault(str(error), []).append(name)
        continue
    results |= {(name, one.split): one for one in same_rows(scored)}

if len(collection.planes) > 1:
    scored = [evaluate(collection, "texture", one, parameters) for one in (strictest, *others)]
    results |= {("texture, all planes", one.split): one for one in same_rows(scored)}

# %% tags=["hide-input"]
table = study.score_table(results, "method", "split")
page.figure(
    score_dots(table, "method", "split", chance),
    "findings",
    "Accuracy by method and split, with 95% intervals. Only `trees` "
    "tests on {groups} that the model has never seen.",
)
study.save_results(page, results, "methods", "method", "split")
strict = table[table["split"] == strictest].set_index("method")["accuracy"]
papers = strict.filter(regex="^(lpq-rf|sift|bof)")
page.say(
    "On one plane and under the {split} split, `texture` scores **{ours:.0%}**. The best of the "
    "papers' one-plane methods is {best}, at **{theirs:.0%}**.",
    split=strictest,
    ours=strict["texture"],
    best=papers.idxmax(),
    theirs=papers.max(),
)
if len(collection.planes) > 1:
    page.say(
        "With a model for each of the {n:#plane}, `texture` scores **{every.accuracy:.0%}**.",
        n=len(collection.planes),
        every=results["texture, all planes", strictest],
    )
for reason, methods in left_out.items():
    page.missing("Left out: {methods}. {reason}", methods=methods, reason=reason)
if not parameters.with_deep:
    page.say(
        "**This page left out `deep`.** It needs the `deep` extra, a download of 88 MB and about a "
        "second an image. To include it, install that extra and set `with_deep` to `yes`."
    )
study.say_notes(page, [results["texture", strictest]])

# %% [markdown]
# ## More images, or more trees?
#
# A curator can photograph the same slides again, which is cheap, or section another tree. To see
# what each buys, we train on one tree of each species, then on two, and so on. In a second series we
# add trees but keep the number of images as it was.

# %%
curves = {}
trees_of = features.rows.groupby("species")["tree"].nunique()
enough = int(min(6, trees_of.median()))  # half of the species have at least so many
if strictest == "trees" and enough >= 3 and (trees_of >= enough).sum() >= 2:
    rich = features.subset(features.rows["species"].map(trees_of) >= enough)
    for series, same_total in {"all their images": False, "no more images": True}.items():
        for count in range(1, enough):
            cv = beyond.folds_with_trees(rich.rows, count, enough, same_total)
            held = cross_predict(Discriminant(parts=PARTS), rich.X, rich.y, cv, n_jobs=1)
            curves[series, count] = held.predicted == rich.y[held.rows]
else:
    page.missing("This needs three {groups} or more in at least half of the species.")

# %% tags=["hide-input"]
if curves:
    x = f"training {page.groups} of each species"
    growth = with_intervals(curves, rich.groups("trees")[held.rows], "series", x)
    page.figure(
        score_curves(growth, x, "series"),
        "trees-per-species",
        "`texture` on unseen {groups} of {n:#species}, with 95% intervals.",
        n=len(held.classes),
    )
    page.say(
        "One {group} of each species gives **{one:.0%}**. The same number of images, spread over up "
        "to {most:#group}, gives **{spread:.0%}**. All the images of those give **{every:.0%}**.",
        one=curves["all their images", 1].mean(),
        most=enough - 1,
        spread=curves["no more images", enough - 1].mean(),
        every=curves["all their images", enough - 1].mean(),
    )

# %% [markdown]
# Where the two lines run together, it is the trees that count and not the images. Where they are
# still rising at the right, another tree of each species is worth its cost.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - Choose a method by its score on unseen trees. The other splits can rank methods differently.
# - Remove a nuisance where you can, as by turning the image upright. Where you cannot, imitate it in
#   training.
# - Copies of an image stay on its side of every split.
# - Only a second tree can show how a species varies between trees.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 11.1.** Score `texture` with a shrinkage of 0.001, 0.1 and 1. What does the model turn
# into at 1? Why would it be wrong to report the best of the three as its score?

# %% tags=["solution"]
tried = {share: score(X, Discriminant(shrinkage=share, parts=PARTS)) for share in (0.001, 0.1, 1)}
page.table(
    study.score_table(tried, "shrinkage")[["shrinkage", "accuracy", "low", "high"]],
    "shrinkage",
    "Accuracy by shrinkage, with 95% intervals.",
    formats={"shrinkage": "g", "accuracy": ".0%", "low": ".0%", "high": ".0%"},
)

# %% [markdown] tags=["solution"]
# At 1 the covariance is a sphere, and the model names the nearest mean: it has learned nothing about
# what to ignore. Near 0 it trusts directions in which the few training trees happened not to vary.
# Picking the best of the three uses the test trees to choose a setting, so its score is no longer one
# on unseen trees.

# %% [markdown] tags=["exercise"]
# **Exercise 11.2.** No training copy was a negative. Test `texture` on negatives of the images,
# `1 - image`. Should we add negatives to the copies?

# %% tags=["solution"]
page.say(
    "On negatives `texture` scores **{now:.0%}**, against {before:.0%}.",
    now=after(lambda pixels: 1 - pixels, "texture").mean(),
    before=right["as is", "texture"].mean(),
)

# %% [markdown] tags=["solution"]
# No. A model ignores only what it was shown, but each thing that it ignores is evidence lost: it could
# no longer tell a bright line from a dark one. Imitate only what really happens to your slides. For
# all the rest we need a model that notices when it is out of its depth, which is the subject of
# [chapter 12](12_identifying_with_confidence.ipynb).
