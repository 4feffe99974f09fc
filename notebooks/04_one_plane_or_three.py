# %% [markdown]
# # 4. One plane or three

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - train a random forest on LPQ features, and score it by cross-validation;
# - combine planes, by joining their features or by joining their votes;
# - measure how much of a good score is a leak.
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
augment = None
lpq_window = None
forest_size = None
group_name = None

# %%
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from woodlib.book import study
from woodlib.book.chapter import open_chapter
from woodlib.book.published import published
from woodlib.evaluation import make_folds, same_rows
from woodlib.parameters import AUGMENTS
from woodlib.plots.diagrams import model_diagram, split_diagram
from woodlib.plots.scores import score_dots, species_dots

page = open_chapter("04_one_plane_or_three", globals())
collection = page.collection
protocol = study.paper_protocol(page.parameters)  # the paper's settings, unless you chose others

# %% [markdown]
# An anatomist looks at all three planes. Most programs look only at the transverse one.
#
# **Does a classifier name more wood correctly if it sees three planes?**

# %% [markdown] tags=["note"]
# **The paper's protocol is optimistic.** By default, chapters 4 to 6 score as we infer that the first
# paper did: cut the images into tiles, and hold out tiles at random. Parts of one image, and of one
# tree, then land in both training and test. Do not read such a score as the accuracy on new wood.
# [Chapter 7](07_leave_k_trees_out.ipynb) measures that.

# %% [markdown]
# ## A forest votes on the species
#
# A **decision tree** asks a chain of questions, such as "is the share of code 17 above 0.4%?", and
# ends at a species. It picks its questions to fit the training rows. One decision tree is easily
# misled. A **random forest** grows hundreds, each from a random draw of the rows and the features,
# and lets them vote. Their number is the **forest size**.

# %% tags=["hide-input"]
page.figure(
    model_diagram("one plane"),
    "one-plane",
    "A classifier for one plane. The species with the most votes wins.",
    stamp=False,
)

# %% [markdown]
# We need a matrix `X` with a row of features for each tile, and the species `y` of each row. We set
# some rows aside for the test, and train on the others. This is plain scikit-learn, so change what
# you like.

# %%
features = study.lpq_features(collection, protocol)
first_plane = features.planes[0]
X, y = features.views[first_plane], features.y
train, test = make_folds(features.rows, protocol.split, protocol)[0]


def new_forest():
    """A small forest, for speed. Each question is the best of 15 features, drawn at random."""
    return RandomForestClassifier(100, max_features=15, oob_score=True, random_state=protocol.seed)


forest = new_forest().fit(X[train], y[train])
page.say(
    "The forest learned from {train:#row} of the {plane} plane. It names **{accuracy:.0%}** of the "
    "{test} test rows correctly. A guess among {n:#species} would get {chance:.0%}.",
    train=len(train),
    plane=first_plane,
    accuracy=forest.score(X[test], y[test]),
    test=len(test),
    n=len(forest.classes_),
    chance=1 / len(forest.classes_),
)

# %% [markdown]
# That share is the **accuracy**. A forest can also estimate it without a test set. Each decision
# tree's draw misses about a third of the training rows, which are **out of bag** for it. Let each row
# be judged only by the decision trees that missed it.

# %%
page.say("The out-of-bag estimate is **{accuracy:.0%}**.", accuracy=forest.oob_score_)

# %% [markdown]
# ## Score each plane by cross-validation
#
# One test set can be lucky. **Cross-validation** deals the rows into **folds**. Each fold is the test
# set once, while a new forest learns from the others.
#
# `predict_models` runs that loop with the paper's forest size of 500, unless you set `forest_size`.
# It uses woodlib's own forest, which is the same method in faster code, and it keeps the results on
# disk. We run it for each tiling of [chapter 2](02_preparing_images.ipynb).

# %%
tables = {}  # the features under each tiling
for tiling in [page.parameters.augment] if page.parameters.augment else AUGMENTS:
    table = study.lpq_features(collection, protocol.but(augment=tiling))
    if study.can_hold_out(table, protocol.split):
        tables[tiling] = table
    else:
        page.missing("With the tiling {tiling}, no species has a row to spare.", tiling=tiling)


def cross_validate(*models):
    """The held-out predictions of these models, by tiling and model."""
    return {
        (tiling, model): result
        for tiling, table in tables.items()
        for model, result in study.predict_models(table, models, protocol.split, protocol).items()
    }


results = cross_validate(*features.planes)

# %% tags=["hide-input"]
main = protocol.augment  # the tiling that the sentences below speak of
study.say_protocol(page, results[main, first_plane])
page.table(
    study.beside_published(results, 2, ["transverse", "tangential", "radial"]),
    "single-planes",
    "Accuracy from one plane, ± its standard deviation over the folds. The published rows are "
    "Table 2 of the first paper, on 77 other species: compare their pattern, not their level.",
)
alone = pd.Series({plane: results[main, plane].accuracy for plane in features.planes})
if len(alone) > 1:
    page.say(
        "With the tiling {tiling}, the best single plane here is the **{plane}** one, at {best:.0%}.",
        tiling=main,
        plane=alone.idxmax(),
        best=alone.max(),
    )

# %% [markdown]
# In the paper, OGRN does worst. That need not surprise you after
# [chapter 3](03_local_phase_quantization.ipynb): blur, rotation and noise all move an LPQ histogram.
# A noisy tile may look more like the noisy tiles of other species than like the clean ones of its own.
# With very few samples, that can push a score below chance.
#
# ## Two ways to combine planes
#
# The simple way is **concatenation**. Put the planes' histograms side by side in one long row, and
# train one forest on that.

# %% tags=["hide-input"]
page.figure(
    model_diagram("concatenation"),
    "concatenation",
    "Concatenation joins the planes before the forest.",
    stamp=False,
)

# %% [markdown]
# The paper's own way is the **multi-view random forest**, or MVRF. Each plane, or view, gets a forest
# of its own. A second model, the **stacker**, learns how to weigh their votes. It can learn that one
# plane is to be trusted for some species, and another plane for others.

# %% tags=["hide-input"]
page.figure(
    model_diagram("MVRF"), "mvrf", "MVRF joins the planes after their forests.", stamp=False
)

# %% [markdown]
# There is a trap. A forest knows its own training rows almost perfectly, so its votes on those rows
# would teach the stacker that no forest ever errs. The stacker must learn from **out-of-bag** votes.
# That takes several rows of each species: a decision tree that drew none cannot vote for it.

# %%
several = len(features.planes) > 1
if several:
    learn_from, test_on = [], []
    for view in features.views.values():
        own = new_forest().fit(view[train], y[train])
        learn_from.append(own.oob_decision_function_)
        test_on.append(own.predict_proba(view[test]))

    stacker = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    stacker.fit(np.hstack(learn_from), y[train])
    page.say(
        "On the same test rows as before, MVRF names **{accuracy:.0%}** correctly.",
        accuracy=stacker.score(np.hstack(test_on), y[test]),
    )
else:
    page.missing("There is only the {plane} plane, so none can be added.", plane=first_plane)

# %% [markdown]
# Now for the full comparison. A clever method should also beat a plain one, so we add a model that
# the paper lacks: the **vote average**, which is MVRF's forests without a stacker.

# %%
combinations = ["two planes", "three planes", "MVRF", "vote average"]
results |= cross_validate(*combinations)
study.save_results(page, results, "planes", "tiling", "model")

# %% tags=["hide-input"]
page.table(
    study.beside_published(results, 3, [first_plane, "transverse", *combinations]),
    "combined-planes",
    "Accuracy as planes are added, ± its standard deviation over the folds. Two planes and three "
    "planes are concatenations, in the order transverse, tangential, radial. The published rows are "
    "Table 3 of the first paper. A dash is a score that was not measured.",
)
page.figure(
    score_dots(
        study.score_table(results, "tiling", "model"), "model", "tiling", 1 / len(np.unique(y))
    ),
    "scores",
    "Each model under each tiling. A line is a 95% interval: the range over which the score moves "
    "when the tested wood is drawn again at random.",
)

# %% [markdown]
# Is a difference more than luck? Two models were tested on the same rows, so we can redraw those rows
# many times, a whole tree or sample at a time, and take the difference each time. If its interval
# holds zero, these data do not settle which model is better.

# %% tags=["hide-input"]
joined = study.all_planes(features)
if several:
    steps = [(joined, first_plane), ("MVRF", joined), ("MVRF", "vote average")]
    pairs = {f"{a}, against {b}": (results[main, a], results[main, b]) for a, b in steps}
    page.table(
        study.differences(pairs),
        "differences",
        "What each step gains, in percentage points of accuracy, with the tiling {tiling}.",
        formats="+.1f",
        tiling=main,
    )
    page.say(
        "So, by this protocol, the {plane} plane alone scores **{one:.0%}**, {joined} concatenated "
        "score **{together:.0%}**, and MVRF scores **{mvrf:.0%}**.",
        plane=first_plane,
        one=results[main, first_plane].accuracy,
        joined=joined,
        together=results[main, joined].accuracy,
        mvrf=results[main, "MVRF"].accuracy,
    )
else:
    page.missing("With one plane there are no combinations to compare.")

# %% [markdown]
# ## Which species gain?
#
# A mean can hide a lot. Some species may differ only in traits that one plane cannot show, such as
# the height of their rays. So we look at each species.

# %% tags=["hide-input"]
by_species = pd.DataFrame(
    {
        model: results[main, model].by_species()["accuracy"]
        for model in [first_plane, "two planes", "three planes"]
        if (main, model) in results
    }
).sort_values(first_plane)
page.figure(
    species_dots(by_species),
    "gain-by-species",
    "The accuracy for each species, with the tiling {tiling}. Those that the {plane} plane serves "
    "worst come first.",
    tiling=main,
    plane=first_plane,
)
if several:
    gain = by_species[joined] - by_species[first_plane]
    page.say(
        "From one plane to {joined}, the accuracy rises for {up:#species}, falls for {down}, and "
        "stays the same for {level}."
        + (" {best:species} gains most: {gain:.0f} points." if gain.max() > 0 else ""),
        joined=joined,
        up=(gain > 0).sum(),
        down=(gain < 0).sum(),
        level=(gain == 0).sum(),
        best=gain.idxmax(),
        gain=100 * gain.max(),
    )

# %% [markdown]
# ## How much of tiling's gain is a leak?
#
# In the paper, cutting images into quarters lifts three planes from 0.66 to 0.89. No wood was added.
# Either smaller, more numerous rows teach the forest better, or the test has become easier.
#
# We can tell the two apart. Train on tiles as before, but keep all the tiles of a sample on the same
# side. This is the `samples` split. What it loses against the `tiles` split was a leak.

# %% tags=["hide-input"]
page.figure(
    split_diagram(["tiles", "samples"], page.group),
    "two-splits",
    "One fold under two splits. Each block of four tiles is one sample. Under the tiles split, most "
    "test tiles have a part of their own image in training.",
    stamp=False,
)

# %%
tiled = "quarters" if main == "whole" else main


def score(tiling, split_name):
    """The held-out predictions of one forest on all the planes that there are."""
    table = study.lpq_features(collection, protocol.but(augment=tiling))
    return study.predict_models(table, [joined], split_name, protocol)[joined]


has_samples = study.can_hold_out(features, "samples")
if has_samples:
    whole, apart, mixed = same_rows(
        [score("whole", "samples"), score(tiled, "samples"), score(tiled, "tiles")]
    )

# %% tags=["hide-input"]
if has_samples:
    ladder = {
        "whole images, samples split": whole,
        f"{tiled}, samples split": apart,
        f"{tiled}, tiles split": mixed,
    }
    study.save_results(page, ladder, "leak", "experiment")
    page.figure(
        score_dots(study.score_table(ladder, "experiment"), "experiment"),
        "leak",
        "One model ({model}) on the same species. From the first line to the second is what tiling "
        "does. From the second to the third is the leak.",
        model=joined,
    )
    leak, interval = study.difference(mixed.correct, apart.correct, apart)
    page.say(
        "Going from whole images to tiles changes the accuracy by **{total:+.1f} points**. The tiles "
        "themselves account for {real:+.1f}. Having parts of one image on both sides accounts for "
        "**{leak:+.1f}** (95% interval: {interval:+.1f}).",
        total=100 * (mixed.accuracy - whole.accuracy),
        real=100 * (apart.accuracy - whole.accuracy),
        leak=leak,
        interval=interval,
    )
    shown_above = results[main, first_plane].notes
    study.say_notes(page, ladder.values(), but=shown_above)
else:
    page.missing(
        "Every species has one sample, so none can be held out, and the leak cannot be measured. "
        "Every score on this page comes from tiles of images that were also used in training."
    )
page.say(
    "The paper has a hint of its own. On unseen trees, its quarters score {quarters:.2f} and its "
    "whole images {whole:.2f}: there the gain is gone.",
    **published("rosa", 5)["three planes"],
)

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - A random forest is a vote among many decision trees. Score it on rows that it has not seen.
# - Concatenation joins the planes' features, and MVRF joins their votes. Compare a clever method with
#   a plain one, and look at the interval of the difference.
# - Split first and tile second, or the tiles of one image leak from training into the test.
# - Even the `samples` split leaves one tree on both sides.
#   [Chapter 7](07_leave_k_trees_out.ipynb) takes that away too.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 4.1.** Train forests of size 1, 5 and 25 on `X[train]`, and compare them with our forest of
# 100. Score each on the training rows and on the test rows. What do more decision trees buy? Why is
# the training score of no use?

# %% tags=["solution"]
forests = {
    size: new_forest().set_params(n_estimators=size, oob_score=False).fit(X[train], y[train])
    for size in (1, 5, 25)
}
sizes = pd.DataFrame(
    [
        (size, fitted.score(X[train], y[train]), fitted.score(X[test], y[test]))
        for size, fitted in (forests | {100: forest}).items()
    ],
    columns=["forest size", "training rows", "test rows"],
)
page.table(sizes, "forest-sizes", "Accuracy against forest size, on one fold.", formats=".0%")

# %% [markdown] tags=["solution"]
# Each decision tree makes its own mistakes, and a vote cancels many of them. The gain levels off once
# the vote is stable. A decision tree grows until it fits the rows that it drew, so a large forest
# would score near 100% on its training rows even if their labels were nonsense.

# %% [markdown] tags=["exercise"]
# **Exercise 4.2.** Make the labels nonsense. Give each *sample* a species at random, the same for all
# its tiles. Train on quarters, and test on one fold of the `tiles` split and one of the `samples`
# split. What should an honest test give? What do you get?

# %% tags=["solution"]
quarters = study.lpq_features(collection, protocol.but(augment="quarters"))
sample = quarters.groups("samples")
drawn = np.random.default_rng(protocol.seed).choice(np.unique(y), sample.max() + 1)
nonsense, view = drawn[sample], quarters.views[first_plane]

for split_name in ["tiles", "samples"] if has_samples else ["tiles"]:
    seen, hidden = make_folds(quarters.rows, split_name, protocol)[0]
    fooled = new_forest().set_params(oob_score=False).fit(view[seen], nonsense[seen])
    page.say(
        "The {split} split gives **{accuracy:.0%}**. Chance is {chance:.0%}.",
        split=split_name,
        accuracy=fooled.score(view[hidden], nonsense[hidden]),
        chance=1 / len(np.unique(y)),
    )

# %% [markdown] tags=["solution"]
# These labels say nothing about wood, so an honest test can only give chance, give or take some luck.
# Whatever the `tiles` split scores beyond that, it gets by knowing an image again from its other tiles.

# %% [markdown]
# Next, [chapter 5](05_seeing_the_errors.ipynb) looks at the tiles that were named wrongly.
