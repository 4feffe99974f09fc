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
# Parameters: None means the default. A relative path starts in this notebook's folder in
# JupyterLab, and in the current folder under papermill or `woodlib book`.
data = None  # a folder, manifest or .h5 file, as "my-wood"; None is simulated wood
out = None  # a folder to save the figures and tables in
seed = None  # a whole number, for every random choice
n_jobs = None  # the number of workers; None uses every core
family = None  # keep only one family, as "Fagaceae"
planes = None  # some of "transverse,tangential,radial"
resolution = None  # the µm per pixel to work at, as 2.94
crop = None  # margins to cut off, in pixels, as "80,0,0,0" for top, bottom, left, right
split = None  # what is held out: "trees", "samples" or "tiles"
folds = None  # the number of folds of the samples and tiles splits
k_trees = None  # the trees of each species that are held out at a time
lpq_window = None  # the side of the LPQ window in pixels: 3, 5, 7 and so on
forest_size = None  # the number of decision trees in a forest
codebook_size = None  # the number of codewords
group_name = None  # what the page calls a held-out group, as "specimen"
with_deep = None  # "yes" scores the deep method too

# %%
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from woodlib.book.chapter import open_chapter
from woodlib.book.methods_paragraph import record_methods
from woodlib.book.results import save_results, say_notes, say_splits
from woodlib.evaluation import (
    differences,
    evaluate,
    make_folds,
    mean_interval,
    predict,
    same_rows,
    score_table,
    split_faults,
    supported_splits,
)
from woodlib.features.evidence import jpeg
from woodlib.features.structure import pyramid
from woodlib.features.texture import PERTURBATIONS, multiscale_lpq, texture
from woodlib.features.upright import lean, turn, upright
from woodlib.images import blur, rescale, stretch
from woodlib.methods import METHODS
from woodlib.models.discriminant import Discriminant
from woodlib.plots.scores import headline_bars, score_curves, score_dots
from woodlib.plots.wood import Picture, gallery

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
strictest, *others = supported_splits(collection, one_plane)
features = METHODS["texture"].features(collection, one_plane.under(strictest))
image, um_per_px = features.tile(0), features.resolution[plane]
say_splits(page, [strictest], [plane], features.augment)

# %% tags=["hide-input"]
page.needs("trees", "So this page cannot show whether a step helps on unseen wood.")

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
    split=(),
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
    split=(),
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
def score(X, estimator):
    """Held-out predictions from the features `X`, which has a row for each row of `features`."""
    return predict(replace(features, views={plane: X}), estimator, strictest, parameters)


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
    gallery(copies, 4),
    "copies",
    "The top left corner of each perturbed copy of one image.",
    split=(),
)

# %% [markdown] tags=["exercise"]
# **Question.** Why not simply add the copies to the table as new rows?

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# A split could then put an image in training and its own copy in the test: the leak of chapter 7,
# only worse. woodlib's `Discriminant` is LDA that takes all copies of an image in one row. It trains
# on all of them, and predicts from the first.
#
# </details>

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
#
# This line is the whole classifier of `texture`. `parts` gives the number of features and the share of
# the vote of LPQ, arrangement and granulometry. Change it, and every `texture` score below follows.

# %%
model = Discriminant(shrinkage=0.1, parts=[(384, 0.5), (252, 0.25), (72, 0.25)])

undivided = clone(model).set_params(parts=())
steps = {
    "the first paper's forest": evaluate(collection, "lpq-rf", strictest, one_plane),
    "upright, with LDA": score(X[:, 0, :64], undivided),
    "+ scales and windows": score(X[:, 0, :384], undivided),
    "+ perturbed copies": score(X[:, :, :384], undivided),
    "+ second opinions": score(X, model),
}

# %% tags=["hide-input"]
chance = 1 / len(collection.species)
page.figure(
    score_dots(score_table(steps, "step"), "step", chance=chance),
    "steps",
    "Accuracy under the {split} split as the steps are added, with 95% intervals. The last line is "
    "`texture`.",
    split=strictest,
)
names = list(steps)
gains = {now: (steps[now], steps[before]) for before, now in zip(names, names[1:], strict=False)}
page.table(
    differences(gains | {"all steps": (steps[names[-1]], steps[names[0]])}).rename_axis("step"),
    "gains",
    "What each step adds to the one before, in percentage points. A small collection can seldom "
    "prove a single step.",
    formats={"difference": "+.0f", "95% interval": ".0f"},
)

# %% [markdown]
# ## When the query is turned, blurred or rescaled
#
# Steps 1 and 4 are meant for queries that were not taken as the training images were. To see whether
# they work, we change some test images from all the folds, and compare `texture` with steps 2 and 3
# alone. Each image is put to the model that did not train on it.

# %%
changes = {
    "as is": np.asarray,
    "mirrored": np.fliplr,
    "turned 90°": np.rot90,
    "turned 10°": partial(turn, degrees=10),
    "scaled 0.9": partial(rescale, factor=0.9),
    "JPEG 75": jpeg,
    "blurred": partial(blur, sigma=1.2),
}
cv = make_folds(features.rows, strictest, parameters)
tested = np.concatenate([test for _, test in cv])
asked = np.sort(
    np.random.default_rng(parameters.seed).permutation(tested)[:48]
)  # enough, and quick
queries = features.subset(asked)

plain = features.describe_again(stretch, multiscale_lpq, n_jobs=parameters.n_jobs)
contestants = {
    "texture": (model, features, partial(texture, copies=False)),
    "steps 2 and 3 alone": (undivided, plain, multiscale_lpq),
}
units = features.groups(strictest)
fitted = {
    name: [clone(one).fit(table.X[train], table.y[train], units[train]) for train, _ in cv]
    for name, (one, table, _) in contestants.items()
}


def after(change, name):
    """For each query, whether a contestant names its species after the change."""
    describe = contestants[name][2]
    changed = queries.describe_again(change, stretch, describe, n_jobs=parameters.n_jobs)
    hits = [
        np.isin(asked, test) & (one.predict(changed.X) == queries.y)
        for one, (_, test) in zip(fitted[name], cv, strict=True)
    ]
    return np.any(hits, axis=0)


right = {(q, name): after(change, name) for q, change in changes.items() for name in contestants}

# %% tags=["hide-input"]
robustness = pd.DataFrame(
    [(*key, ok.mean(), *mean_interval(ok, queries.rows)) for key, ok in right.items()],
    columns=["query", "method", "accuracy", "low", "high"],
)
page.figure(
    score_dots(robustness, "query", "method", chance),
    "robustness",
    "Accuracy on {n} of the {every:#test image}, drawn from all folds, after each change, with 95% "
    "intervals. On all of them, unchanged, `texture` scores {pooled:.0%}. The blur has σ = 1.2 "
    "pixels, more than any training copy had.",
    n=len(asked),
    every=len(tested),
    pooled=steps[names[-1]].accuracy,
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
# ## Every method, side by side
#
# More methods can join in. `deep` replaces steps 2, 4 and 5 by DINOv2, a neural network that was
# trained on everyday photographs and is not trained any further here. LDA works on what four of its
# layers see.
#
# `anatomy` and `combined` measure the vessels, as [chapter 14](14_measuring_the_anatomy.ipynb) shows.
#
# Each method keeps the settings and folds of its own chapter. `lpq-concat` and `mvrf` use every
# plane, and the others one; `texture` is shown both ways if there are several.
# Only the first paper cut tiles, and four tiles take longer than one image. So the other methods
# meet the `tiles` split only if there is no other, or if you set `split` to `tiles`.

# %%
methods = METHODS | {"texture": METHODS["texture"].using(model)}
methods = {name: one for name, one in methods.items() if name != "deep" or parameters.with_deep}

untiled = [strictest, *(one for one in others if one != "tiles" or parameters.split == one)]

results, left_out = {}, {}
for name, method in methods.items():
    settings = parameters if method.uses == "all" else one_plane
    if name.startswith(("sift", "bof")):
        settings = settings.but(folds=parameters.folds or 5)
    if fault := split_faults(collection, settings, method).get(strictest):
        left_out.setdefault(fault, []).append(name)
        continue
    splits = [strictest, *others] if name.startswith(("lpq", "mvrf")) else untiled
    with page.if_supported():  # a method may find no keypoints, or no vessels
        scored = same_rows([evaluate(collection, method, one, settings) for one in splits])
        results |= {(name, one.split): one for one in scored}

if len(collection.planes) > 1:
    scored = [evaluate(collection, methods["texture"], one, parameters) for one in untiled]
    results |= {("texture, all planes", one.split): one for one in same_rows(scored)}

# %% tags=["hide-input"]
table = score_table(results, "method", "split")
page.figure(
    score_dots(table, "method", "split", chance),
    "findings",
    "Accuracy by method and split, with 95% intervals. Only `trees` "
    "tests on {groups} that the model has never seen.",
    split=table["split"].unique(),
)
save_results(page, results, "methods", "method", "split")
ran = {name for name, _ in results}
kinds = {
    "lpq-rf": "lpq",
    "sift-lda": "sift",
    "texture": "texture",
    "anatomy": "anatomy",
    "deep": "deep",
}
record_methods(page, results.values(), *(kind for name, kind in kinds.items() if name in ran))
strict = table[table["split"] == strictest].set_index("method")["accuracy"]
papers = strict.filter(regex="^(lpq-rf|sift|bof)")
page.say(
    "On one plane and under the {split} split, `texture` scores **{ours:.0%}**. The best score of the "
    "papers' one-plane methods is **{theirs:.0%}**, by {best}.",
    split=strictest,
    ours=strict["texture"],
    best=papers.index[papers == papers.max()],
    theirs=papers.max(),
)
if len(collection.planes) > 1:
    page.say(
        "With a model for each of the {n:#plane}, `texture` scores **{every.accuracy:.0%}**.",
        n=len(collection.planes),
        every=results["texture, all planes", strictest],
    )
for reason, absent in left_out.items():
    page.missing("Left out: {methods}. {reason}", methods=absent, reason=reason)
if not parameters.with_deep:
    page.say(
        "**This page left out `deep`.** It needs the `deep` extra, and a download of 88 MB. "
        "To include it, install that extra and set `with_deep` to `yes`."
    )
say_notes(page, [results["texture", strictest]])

# %% [markdown]
# Here is the same in short: each paper's best method that can run here, and woodlib's default, which
# uses every plane that there is.

# %%
shown_splits = [strictest, *others[:1]][::-1]
ours = {one: evaluate(collection, "combined", one, parameters) for one in shown_splits}
best_of = {"The first paper": "mvrf" if "mvrf" in ran else "lpq-rf", "The second paper": "bof-svm"}
short = {
    (paper, one): results[name, one]
    for paper, name in best_of.items()
    for one in shown_splits
    if (name, one) in results
}
short.update({("This book", one): result for one, result in ours.items()})
short = dict(zip(short, same_rows(list(short.values())), strict=True))

# %% tags=["hide-input"]
tests = {
    "tiles": "tested on parts of images that it has seen",
    "samples": f"the usual test: new images, maybe of {page.groups} that it has seen",
    "trees": f"the honest test: {page.groups} that it has never seen",
}
bars = score_table(short, "method", "split").assign(method=lambda it: it["method"] + "'s method")
page.figure(
    headline_bars(bars, {one: tests[one] for one in shown_splits}),
    "headline",
    "How often each method names the right one of {n:#species}, on this book's collection. A black "
    "line is a 95% interval. From the top: {methods}.",
    n=len(collection.species),
    methods=dict.fromkeys(
        f"{one.method} on {len(one.planes)} plane{'s' * (len(one.planes) > 1)}"
        for one in short.values()
    ),
    split=shown_splits,
)

# %% [markdown]
# ## More images, or more trees?
#
# A curator can photograph the same slides again, which is cheap, or section another tree. To see
# what each buys, we train on one tree of each species, then on two, and so on. In a second series we
# add trees but keep the number of images as it was.

# %%
trees_of = features.rows.groupby("species")["tree"].nunique()
enough = int(min(6, trees_of.median()))  # half of the species have at least so many
page.needs(enough >= 3, f"This needs three {page.groups} or more in at least half of the species.")
rich = features.subset(features.rows["species"].map(trees_of) >= enough)
species = rich.rows["species"]
tree = rich.rows.groupby("species")["tree"].rank(method="dense") - 1  # from 0 in each species
within_tree = rich.rows.groupby(["species", "tree"]).cumcount()


def fold(tested, count, same_total):
    """Test one tree of each species, and train on the `count` trees that follow it."""
    place = ((tree - tested) % enough).where(tree < enough)
    train = place.between(1, count)
    turn_of = (within_tree * enough + place).where(train).groupby(species).rank()
    as_one_tree = turn_of <= (place == 1).groupby(species).transform("sum")  # the trees take turns
    return np.flatnonzero(as_one_tree if same_total else train), np.flatnonzero(place == 0)


curves = {}
for series, same_total in {"all their images": False, "no more images": True}.items():
    for count in range(1, enough):
        turns = [fold(tested, count, same_total) for tested in range(enough)]
        curves[series, count] = predict(rich, model, "trees", parameters, folds=turns)

# %% tags=["hide-input"]
x = f"training {page.groups} of each species"
growth = score_table(curves, "series", x)
page.figure(
    score_curves(growth, x, "series"),
    "trees-per-species",
    "`texture` on unseen {groups} of {n:#species}, with 95% intervals.",
    n=species.nunique(),
    split="trees",
)
page.say(
    "One {group} of each species gives **{one:.0%}**. The same number of images, spread over up "
    "to {most:#group}, gives **{spread:.0%}**. All the images of those give **{every:.0%}**.",
    one=curves["all their images", 1].accuracy,
    most=enough - 1,
    spread=curves["no more images", enough - 1].accuracy,
    every=curves["all their images", enough - 1].accuracy,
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
# Solution
tried = {share: score(X, clone(model).set_params(shrinkage=share)) for share in (0.001, 0.1, 1)}
page.table(
    score_table(tried, "shrinkage")[["shrinkage", "accuracy", "low", "high"]],
    "shrinkage",
    "Accuracy by shrinkage, with 95% intervals.",
    formats={"shrinkage": "g", "accuracy": ".0%", "low": ".0%", "high": ".0%"},
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# At 1 the covariance is a sphere, and the model names the nearest mean: it has learned nothing about
# what to ignore. Near 0 it trusts directions in which the few training trees happened not to vary.
# Picking the best of the three uses the test trees to choose a setting, so its score is no longer one
# on unseen trees.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 11.2.** No training copy was a negative. Test `texture` on negatives of the images,
# `1 - image`. Should we add negatives to the copies?

# %% tags=["solution"]
# Solution
page.say(
    "On negatives `texture` scores **{now:.0%}**, against {before:.0%}.",
    now=after(lambda pixels: 1 - pixels, "texture").mean(),
    before=right["as is", "texture"].mean(),
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# No. A model ignores only what it was shown, but each thing that it ignores is evidence lost: it could
# no longer tell a bright line from a dark one. Imitate only what really happens to your slides. For
# all the rest we need a model that notices when it is out of its depth, which is the subject of
# [chapter 12](12_identifying_with_confidence.ipynb).
#
# </details>
