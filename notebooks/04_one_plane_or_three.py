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
augment = None  # the tiling: "whole", "halves", "quarters" or "ogrn"
lpq_window = None  # the side of the LPQ window in pixels: 3, 5, 7 and so on
forest_size = None  # the number of decision trees in a forest
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from woodlib import MultiViewRandomForest
from woodlib.book.chapter import open_chapter
from woodlib.book.methods_paragraph import record_methods
from woodlib.book.published import beside_published, published
from woodlib.book.results import save_results, say_notes, say_splits
from woodlib.evaluation import (
    difference,
    differences,
    make_folds,
    predict,
    same_rows,
    score_table,
    supported_splits,
)
from woodlib.features.papers import lpq_features
from woodlib.models.forest import VoteForest
from woodlib.parameters import AUGMENTS
from woodlib.plots.diagrams import model_diagram, split_diagram
from woodlib.plots.scores import score_dots, species_dots

page = open_chapter("04_one_plane_or_three", globals())
collection = page.collection
protocol = page.parameters.under(page.parameters.split or "tiles")  # the paper's, or your own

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
# Here is the paper's forest: 500 decision trees, whose every question is the best of 15 features drawn
# at random. `VoteForest` is scikit-learn's `RandomForestClassifier` in faster code. Put any other
# scikit-learn classifier on this line and run all the cells, and the chapter's scores follow.

# %%
classifier = VoteForest(protocol.forest_size or 500, max_features=15, random_state=protocol.seed)

# %% [markdown]
# We need a matrix `X` with a row of features for each tile, and the species `y` of each row. We set
# some rows aside for the test, and train on the others.

# %%
features = lpq_features(collection, protocol)
first_plane = features.planes[0]
X, y = features.views[first_plane], features.y
train, test = make_folds(features.rows, protocol.split, protocol)[0]

accuracy = clone(classifier).fit(X[train], y[train]).score(X[test], y[test])

# %% tags=["hide-input"]
page.say(
    "The classifier learned from {train:#row} of the {plane} plane. It names **{accuracy:.0%}** of "
    "the {test} test rows correctly. A guess among {n:#species} would get {chance:.0%}.",
    train=len(train),
    plane=first_plane,
    accuracy=accuracy,
    test=len(test),
    n=len(set(y)),
    chance=1 / len(set(y)),
)

# %% [markdown]
# That share is the **accuracy**. A forest can also estimate it without a test set. Each decision
# tree's draw misses about a third of the training rows, which are **out of bag** for it. Let each row
# be judged only by the decision trees that missed it. A small forest of scikit-learn's will show it.

# %%
small_forest = RandomForestClassifier(
    100, max_features=15, oob_score=True, random_state=protocol.seed
)
small_forest.fit(X[train], y[train])
page.say(
    "Its out-of-bag estimate is **{bag:.0%}**, and it scores {tested:.0%} on the test rows.",
    bag=small_forest.oob_score_,
    tested=small_forest.score(X[test], y[test]),
)

# %% [markdown]
# ## Score each plane by cross-validation
#
# One test set can be lucky. **Cross-validation** deals the rows into **folds**. Each fold is the test
# set once, while a new forest learns from the others.
#
# `predict` runs that loop, and keeps the results on disk. We run it for each tiling of
# [chapter 2](02_preparing_images.ipynb) that leaves a row to hold out.

# %%
tilings = [page.parameters.augment] if page.parameters.augment else AUGMENTS
tables = [lpq_features(collection, protocol.but(augment=tiling)) for tiling in tilings]
tables = [table for table in tables if protocol.split in supported_splits(table, protocol)]


def cross_validate(name, model, views):
    """A model's held-out predictions from some planes, under each tiling."""
    return {
        (table.augment, name): predict(table.only(*views), model, protocol.split, protocol)
        for table in tables
    }


results = {}
for plane in features.planes:
    results.update(cross_validate(plane, classifier, [plane]))

# %% tags=["hide-input"]
main = protocol.augment  # the tiling that the sentences below speak of
say_splits(page, [protocol.split], features.planes, main)
say_notes(page, [results[main, first_plane]])
page.table(
    beside_published(results, 2, ["transverse", "tangential", "radial"]),
    "single-planes",
    "Accuracy from one plane, ± its standard deviation over the folds. The published rows are "
    "Table 2 of the first paper, on 77 other species: compare their pattern, not their level. A "
    "dash is a score that was not measured.",
)
alone = pd.Series({plane: results[main, plane].accuracy for plane in features.planes})
page.say(
    "With the tiling {tiling}, the best score of a single plane here is {best:.0%}: **{planes}**.",
    tiling=main,
    planes=alone.index[alone == alone.max()],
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
    model_diagram("MVRF"),
    "mvrf",
    "MVRF joins the planes after their forests, as in Figure 4 of the first paper.",
    stamp=False,
)

# %% [markdown]
# There is a trap. A forest knows its own training rows almost perfectly, so its votes on those rows
# would teach the stacker that no forest ever errs. The stacker must learn from **out-of-bag** votes.
# That takes several rows of each species: a decision tree that drew none cannot vote for it.

# %%
page.needs("two planes")
every_plane = features.planes

learn_from, test_on = [], []
for view in features.views.values():
    own = clone(small_forest).fit(view[train], y[train])
    learn_from.append(own.oob_decision_function_)
    test_on.append(own.predict_proba(view[test]))

stacker = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
stacker.fit(np.hstack(learn_from), y[train])
page.say(
    "On the same test rows as before, the stacked small forests name **{accuracy:.0%}** correctly.",
    accuracy=stacker.score(np.hstack(test_on), y[test]),
)

# %% [markdown]
# `MultiViewRandomForest` holds just those steps. Now for the full comparison. A clever method should
# also beat a plain one, so we add a model that the paper lacks: the **vote average**, which is MVRF's
# forests without a stacker.

# %%
mvrf = MultiViewRandomForest(
    views=len(every_plane),
    forest_size=protocol.forest_size or 500,
    max_features=15,
    random_state=protocol.seed,
)
vote_average = clone(mvrf).set_params(stacking="average")

for count in range(2, len(every_plane) + 1):
    joined = {2: "two planes", 3: "three planes"}[count]
    results.update(cross_validate(joined, classifier, every_plane[:count]))
results.update(cross_validate("MVRF", mvrf, every_plane))
results.update(cross_validate("vote average", vote_average, every_plane))

# %% tags=["hide-input"]
combinations = ["two planes", "three planes", "MVRF", "vote average"]
save_results(page, results, "planes", "tiling", "model")
record_methods(page, results.values(), "lpq")
page.table(
    beside_published(results, 3, [first_plane, "transverse", *combinations]),
    "combined-planes",
    "Accuracy as planes are added, ± its standard deviation over the folds. Two planes and three "
    "planes are concatenations, in the order transverse, tangential, radial. The published rows are "
    "Table 3 of the first paper. A dash is a score that was not measured.",
)
page.figure(
    score_dots(score_table(results, "tiling", "model"), "model", "tiling", 1 / len(np.unique(y))),
    "scores",
    "Each model under each tiling. A line is a 95% interval: the range over which the score moves "
    "when the tested wood is drawn again at random.",
)

# %% [markdown]
# Is a difference more than luck? Two models were tested on the same rows, so we can redraw those rows
# many times, a whole tree or sample at a time, and take the difference each time. If its interval
# holds zero, these data do not settle which model is better.

# %% tags=["hide-input"]
steps = [(joined, first_plane), ("MVRF", joined), ("MVRF", "vote average")]
pairs = {f"{a}, against {b}": (results[main, a], results[main, b]) for a, b in steps}
page.table(
    differences(pairs),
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

# %% [markdown]
# ## Which species gain?
#
# A mean can hide a lot. Some species may differ only in traits that one plane cannot show, such as
# the height of their rays. So we look at each species.

# %% tags=["hide-input"]
by_species = pd.DataFrame(
    {
        model: results[main, model].by_species()["accuracy"]
        for model in [first_plane, "two planes", "three planes"][: len(features.planes)]
    }
).sort_values(first_plane)
page.figure(
    species_dots(by_species),
    "gain-by-species",
    "The accuracy for each species, with the tiling {tiling}, as in Figure 5 of the first paper. "
    "Those that the {plane} plane serves worst come first.",
    tiling=main,
    plane=first_plane,
)

# %% tags=["hide-input"]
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
page.needs("samples", "Every score on this page is of tiles whose image was also used in training.")
tiled = "quarters" if main == "whole" else main


def score(tiling, held_out):
    """The held-out predictions of the classifier, on all the planes that there are."""
    table = lpq_features(collection, protocol.but(augment=tiling))
    return predict(table, classifier, held_out, protocol)


whole, apart, mixed = same_rows(
    [score("whole", "samples"), score(tiled, "samples"), score(tiled, "tiles")]
)

# %% tags=["hide-input"]
ladder = {
    "whole images, samples split": whole,
    f"{tiled}, samples split": apart,
    f"{tiled}, tiles split": mixed,
}
save_results(page, ladder, "leak", "experiment")
page.figure(
    score_dots(score_table(ladder, "experiment"), "experiment"),
    "leak",
    "The classifier on {planes:#plane}, on the same species. From the first line to the second is what tiling "
    "does. From the second to the third is the leak.",
    planes=len(features.planes),
    split=["samples", "tiles"],
)
leak, interval = difference(mixed, apart)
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
say_notes(page, ladder.values(), but=shown_above)

# %% tags=["hide-input"]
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
# **Exercise 4.1.** Train forests of size 1, 5 and 25 on `X[train]`, and compare them with `small_forest`, of
# 100. Score each on the training rows and on the test rows. What do more decision trees buy? Why is
# the training score of no use?

# %% tags=["solution"]
# Solution
forests = {
    size: clone(small_forest).set_params(n_estimators=size, oob_score=False).fit(X[train], y[train])
    for size in (1, 5, 25)
}
sizes = pd.DataFrame(
    [
        (size, fitted.score(X[train], y[train]), fitted.score(X[test], y[test]))
        for size, fitted in (forests | {100: small_forest}).items()
    ],
    columns=["forest size", "training rows", "test rows"],
)
page.table(sizes, "forest-sizes", "Accuracy against forest size, on one fold.", formats=".0%")

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Each decision tree makes its own mistakes, and a vote cancels many of them. The gain levels off once
# the vote is stable. A decision tree grows until it fits the rows that it drew, so a large forest
# would score near 100% on its training rows even if their labels were nonsense.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 4.2.** Make the labels nonsense. Give each *sample* a species at random, the same for all
# its tiles. Train on quarters, and test on one fold of the `tiles` split and one of the `samples`
# split. What should an honest test give? What do you get?

# %% tags=["solution"]
# Solution
quarters = lpq_features(collection, protocol.but(augment="quarters"))
sample = quarters.groups("samples")
drawn = np.random.default_rng(protocol.seed).choice(np.unique(y), sample.max() + 1)
nonsense, quartered = drawn[sample], quarters.views[first_plane]

for split_name in sorted(set(supported_splits(quarters, protocol)) - {"trees"}, reverse=True):
    seen, hidden = make_folds(quarters.rows, split_name, protocol)[0]
    fooled = clone(classifier).fit(quartered[seen], nonsense[seen])
    page.say(
        "The {split} split gives **{accuracy:.0%}**. Chance is {chance:.0%}.",
        split=split_name,
        accuracy=fooled.score(quartered[hidden], nonsense[hidden]),
        chance=1 / len(np.unique(y)),
    )

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# These labels say nothing about wood, so an honest test can only give chance, give or take some luck.
# Whatever the `tiles` split scores beyond that, it gets by knowing an image again from its other tiles.
#
# </details>

# %% [markdown]
# Next, [chapter 5](05_seeing_the_errors.ipynb) looks at the tiles that were named wrongly.
