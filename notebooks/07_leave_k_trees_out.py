# %% [markdown]
# # 7. Leave k trees out

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - score a classifier on trees that it has never seen;
# - explain why that score can lie far below the usual one;
# - choose the split that answers your question, and report it.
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
folds = None  # the number of folds of the samples and tiles splits
k_trees = None  # the trees of each species that are held out at a time
augment = None  # the tiling: "whole", "halves", "quarters" or "ogrn"
lpq_window = None  # the side of the LPQ window in pixels: 3, 5, 7 and so on
forest_size = None  # the number of decision trees in a forest
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier  # noqa: F401 (to try below)

from woodlib import LeaveKTreesOut, MultiViewRandomForest, load_collection
from woodlib.book.chapter import open_chapter
from woodlib.book.examples import RELATIONS, distances_by_relation
from woodlib.book.methods_paragraph import record_methods
from woodlib.book.published import beside_published
from woodlib.book.results import save_results, say_notes
from woodlib.evaluation import (
    difference,
    differences,
    predict,
    predict_each,
    same_rows,
    score_table,
    supported_splits,
)
from woodlib.features.papers import lpq_features
from woodlib.models.forest import VoteForest, vote_shares
from woodlib.parameters import AUGMENTS
from woodlib.plots.diagrams import split_diagram
from woodlib.plots.scores import score_curves, score_dots
from woodlib.plots.texture import distance_strips
from woodlib.plots.wood import gallery, picture_of
from woodlib.simulate import simulated_collection

page = open_chapter("07_leave_k_trees_out", globals())
collection, parameters = page.collection, page.parameters

# %% [markdown]
# The plank at the customs office does not come from a tree in our collection. No wood that we will
# ever need to identify does. Yet the usual protocol lets a classifier train on the very trees that it
# is tested on.
#
# **How well does it do on a tree that it has never seen?**
#
# ## The surprise
#
# There are three ways to split a collection. They differ in what they keep together.

# %% tags=["hide-input"]
page.figure(
    split_diagram(["tiles", "samples", "trees"], page.group),
    "three-splits",
    "One fold of each split, for one species. Each block of four tiles is one sample. All three "
    "test on a quarter of the tiles. Only the last keeps a whole {group} out of training.",
    stamp=False,
)

# %% [markdown]
# We take the forest of [chapter 4](04_one_plane_or_three.ipynb), on one plane. Put any scikit-learn
# classifier on this line, such as `KNeighborsClassifier(1)`, and run all the cells: the scores follow.

# %%
classifier = VoteForest(parameters.forest_size or 500, 15, random_state=parameters.seed)

features = lpq_features(collection, parameters)
plane = features.planes[0]
one_plane = features.only(plane)

# %% [markdown]
# First the usual scores: cross-validation by samples, and a forest's own out-of-bag estimate.

# %%
page.needs("samples")
by_samples = predict(one_plane, classifier, "samples", parameters)

forest = VoteForest(parameters.forest_size or 500, 15, parameters.seed).fit(
    one_plane.X, one_plane.y
)
out_of_bag = forest.classes_[vote_shares(forest.oob_votes_, len(forest.classes_)).argmax(axis=1)]

page.say(
    "By samples, the classifier scores **{score:.0%}** on the {plane} plane. A forest's out-of-bag "
    "estimate for the same rows is **{bag:.0%}**.",
    plane=plane,
    score=by_samples.accuracy,
    bag=np.mean((out_of_bag == one_plane.y)[by_samples.table.index]),
)

# %% [markdown] tags=["exercise"]
# **Question.** We keep the images, the features and the classifier, and hold out whole trees. Write down the
# score that you expect, before you read on.

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# The authors of the first paper had 0.95 by their usual protocol. On unseen trees, the same model
# scored 0.23.
#
# </details>

# %%
page.needs("trees", "Its other scores may be far too high: see the simulated wood further down.")
by_trees = predict(one_plane, classifier, "trees", parameters)

usual, unseen = same_rows([by_samples, by_trees])  # on the species that both can test

# %% tags=["hide-input"]
scores = {"samples": usual, "trees": unseen}
save_results(page, scores, "surprise", "split")
page.figure(
    score_dots(score_table(scores, "split"), "split", chance=1 / len(unseen.taxonomy)),
    "surprise",
    "The same classifier on the same {n:#row}, under two splits, with 95% intervals.",
    n=len(unseen.table),
    split=list(scores),
)
gap, (low, high) = difference(usual, unseen)
page.say(
    "On unseen {groups} the score is **{unseen:.0%}**, against {usual:.0%} by samples. The gap is "
    "**{gap:.0f} points** (95% interval: {interval:.0f}). "
    + ("That is more than luck." if low > 0 else "So these data show no clear drop."),
    unseen=unseen.accuracy,
    usual=usual.accuracy,
    gap=gap,
    interval=(low, high),
)
if page.group != "tree":
    page.say(
        "The `trees` split holds out {groups} here, not trees. The gap measures whatever changes from "
        "one {group} to the next, which may be more or less than between two trees."
    )
say_notes(page, scores.values())

# %% [markdown]
# ## The cause
#
# Why should it matter which tree a sample is from? Look at two trees of one species.

# %% tags=["hide-input"]
page.needs("trees")
species = (usual.by_species()["accuracy"] - unseen.by_species()["accuracy"]).idxmax()
own = features.rows.query("species == @species and tile == 0")
tree_of = unseen.table.query("species == @species")["tree"]
by_tree = unseen.correct.groupby(tree_of).agg(["mean", "sum", "size"]).sort_values("mean")
best, worst = by_tree.iloc[-1], by_tree.iloc[0]
shown = pd.concat(own[own["tree"] == tree].head(2) for tree in (best.name, worst.name))
pictures = [
    picture_of(collection, row[view], f"{page.group} {row['tree']}" * (view == plane))
    for view in features.planes
    for _, row in shown.iterrows()
]
page.figure(
    gallery(pictures, len(shown), row_labels=features.planes),
    "two-trees",
    "Samples from two {groups} of {species:species}, as in Figure S2 of the first paper. No species "
    "loses more than this one when {groups} are held out. The {group} on the left then gets "
    "{left[sum]:.0f} of {left[size]:.0f} right, and that on the right {right[sum]:.0f} of "
    "{right[size]:.0f}. "
    + (
        "They are its best and its worst."
        if best["mean"] > worst["mean"]
        else "All its {groups} tie."
    ),
    species=species,
    left=best,
    right=worst,
    split="trees",
)

# %% [markdown]
# Two things can make the samples of one tree alike.
#
# - **Its anatomy.** Trees of one species differ with their genes, their age and their site.
# - **Its preparation.** One tree's samples are often cut, treated and photographed together. They then
#   share a knife, a stain, a lamp and a focus.
#
# Both can reach the features. We can see how much, with the distance between histograms from
# [chapter 3](03_local_phase_quantization.ipynb). For each row, we measure how far it lies from the other
# samples of its tree, from the other trees of its species, and from other species.

# %%
tested = unseen.table.index
distances = distances_by_relation(one_plane).loc[tested]
typical = distances[list(RELATIONS)].median()
nearest = distances["nearest"].value_counts(normalize=True).reindex(RELATIONS, fill_value=0)

# %% tags=["hide-input"]
labels = [f"same {page.group}", f"same species,\nother {page.group}", "other species"]
page.figure(
    distance_strips(distances[list(RELATIONS)].set_axis(labels, axis=1)),
    "distances",
    "Each dot is one row's median distance to samples of that kind, in the {plane} plane. A box "
    "holds the middle half of the dots.",
    plane=plane,
)
page.table(
    pd.DataFrame({"median distance": typical, "holds the nearest sample": nearest}).set_axis(
        [label.replace("\n", " ") for label in labels]
    ),
    "distances",
    "How far the other samples lie, and where the very nearest one is found.",
    formats=".1%",
)
page.say(
    "For **{share:.1%}** of the rows, the most similar other sample comes from the same {group}.",
    share=nearest["same tree"],
)

# %% [markdown]
# Under the `samples` split, such a near twin is usually in the training set, with the right name on it.
# The forest can score by knowing the *tree* again. That skill is of no use on a new tree.
#
# ### Is it only that there is less to train on?
#
# To hold out a tree may leave fewer rows for training, and the paper notes this too. We can test it.
# Shuffle the tree ids among the samples of each species, and hold out these false trees. The folds keep
# their sizes, but the real trees are on both sides again.

# %%
page.needs("trees")
rows = one_plane.rows.assign(sample=one_plane.groups("samples"))
samples = rows.drop_duplicates("sample").set_index("sample")
rng = np.random.default_rng(parameters.seed)
false_tree = samples.groupby("species")["tree"].transform(lambda ids: rng.permutation(ids))
shuffled = replace(one_plane, rows=rows.assign(tree=rows["sample"].map(false_tree)))

control = predict(shuffled, classifier, "trees", parameters)

# %% tags=["hide-input"]
save_results(page, {"false trees": control}, "control", "split")
page.say(
    "Holding out false {groups} gives **{control:.1%}**. Holding out real ones gave {unseen:.1%}, "
    "with training sets of the same sizes. So {points:+.1f} points come from having a {group} on "
    "both sides, and not from the amount of training.",
    control=control.accuracy,
    unseen=unseen.accuracy,
    points=100 * (control.accuracy - unseen.accuracy),
)

# %% [markdown]
# ### Switch each cause on and off
#
# In a real collection, a tree's anatomy and its preparation come together. In the
# [simulator](../book/manual/simulator.md) each has a dial, on which 1 is the usual amount. We draw small
# collections with one dial turned up and the other at zero. With both at zero, two trees differ no more
# than two samples of one tree do, so the two scores should agree.
#
# This experiment is **simulated**, whatever the rest of the page ran on. It shows how a gap can come
# about. It does not show which cause is the larger one in real wood.

# %%
as_drawn = parameters.but(planes=None, resolution=None, crop=None, augment=None)
design = {"species": 8, "trees": 4, "samples": 4, "size": 192, "planes": "transverse"}


def simulated_wood(**changes):
    """A small simulated collection: the design above, with some changes."""
    options = design | changes | {"seed": parameters.seed, "masks": False}
    return load_collection(simulated_collection(**options, n_jobs=parameters.n_jobs))


def both_scores(table, model=classifier):
    """A model's predictions by samples and by trees, on the same rows."""
    return predict_each(table, model, ["samples", "trees"], parameters)


sweep = {}
for amount in (0, 1, 2):
    for cause, dials in {"anatomy": (amount, 0), "preparation": (0, amount)}.items():
        wood = simulated_wood(tree_variation=dials[0], slide_variation=dials[1])
        for held_out, result in both_scores(lpq_features(wood, as_drawn)).items():
            sweep[cause, amount, held_out] = result

# %% tags=["hide-input"]
save_results(page, sweep, "simulated-sweep", "cause", "variation", "split")
curves = score_table(sweep, "cause", "variation between trees", "split")
page.figure(
    score_curves(curves, "variation between trees", "split", panel="cause"),
    "sweep",
    "Simulated wood: both scores, with 95% intervals, as trees differ more in their anatomy (left) "
    "or in their preparation (right).",
    stamp=True,
    split=["samples", "trees"],
)
settings = {
    "neither varies": ("anatomy", 0),
    "anatomy at 1": ("anatomy", 1),
    "anatomy at 2": ("anatomy", 2),
    "preparation at 1": ("preparation", 1),
    "preparation at 2": ("preparation", 2),
}
page.table(
    differences(
        {name: (sweep[*key, "samples"], sweep[*key, "trees"]) for name, key in settings.items()}
    ),
    "simulated-gaps",
    "Simulated wood: how far the score by samples lies above that by trees, in percentage points.",
    formats="+.1f",
    stamp=True,
    split=["samples", "trees"],
)

# %% [markdown]
# ## The fix
#
# The fix is to the test: hold out whole trees. The paper calls this **leave-k-trees-out**. Each fold
# tests $k$ trees of every species, and always leaves it one to train on. A species with a single tree
# stays in training, and is reported as untested.
#
# `LeaveKTreesOut` is a scikit-learn splitter. Give it the tree of each row as `groups`.

# %%
page.needs("trees")
tree_ids, splitter = one_plane.groups("trees"), LeaveKTreesOut(k=parameters.k_trees)

by_fold = cross_val_score(classifier, one_plane.X, one_plane.y, groups=tree_ids, cv=splitter)
page.say(
    "The folds score {scores:.0%}, on {sizes} rows. All their rows together score {pooled:.0%}.",
    scores=by_fold,
    sizes=by_trees.table.groupby("fold").size(),
    pooled=by_trees.accuracy,
)

# %% [markdown]
# The paper held out one set of trees, once. We let every tree take its turn. Now we can ask the
# questions of [chapter 4](04_one_plane_or_three.ipynb) again. Do more planes still help? Does MVRF? Do
# tiles?

# %%
joined = {1: plane, 2: "two planes", 3: "three planes"}[len(features.planes)]
models = {joined: classifier}  # each is given all the planes
on_trees = {}

# %%
page.needs("two planes", "So there is no MVRF.")
mvrf = MultiViewRandomForest(
    views=len(features.planes),
    forest_size=parameters.forest_size or 500,
    max_features=15,
    random_state=parameters.seed,
)
models.update({"MVRF": mvrf, "vote average": clone(mvrf).set_params(stacking="average")})
steps = [(joined, plane), ("MVRF", joined)]  # each model, and the one that it should beat

# %%
taxa = by_trees.taxonomy
by_model = {name: both_scores(features.only(name)) for name in features.planes}
by_model |= {name: both_scores(features, model) for name, model in models.items()}

for tiling in [parameters.augment] if parameters.augment else AUGMENTS:
    table = lpq_features(collection, parameters.but(augment=tiling))
    for name, model in models.items():
        on_trees[tiling, name] = predict(table, model, "trees", parameters)

# %% tags=["hide-input"]
compared = {(name, one.split): one for name, both in by_model.items() for one in both.values()}
save_results(page, compared, "splits", "model", "split")
save_results(page, on_trees, "unseen-trees", "tiling", "model")
record_methods(page, [*compared.values(), *on_trees.values()], "lpq")
page.figure(
    score_dots(score_table(compared, "model", "split"), "model", "split", 1 / len(taxa)),
    "models",
    "Each model under both splits, on the same rows, with 95% intervals. The tiling is {tiling}.",
    tiling=features.augment,
    split=["samples", "trees"],
)

# %% tags=["hide-input"]
page.table(
    beside_published(on_trees, 5, [joined, "three planes", "MVRF", "vote average"]),
    "unseen-trees",
    "Accuracy on unseen {groups}, ± its standard deviation over the folds. The published rows are "
    "Table 5 of the first paper: unseen trees of 77 other species. A dash is a score that was not "
    "measured.",
    split="trees",
)
if ("whole", joined) in on_trees and ("quarters", joined) in on_trees:
    page.say(
        "On unseen {groups}, quarters take the classifier ({model}) from {whole:.0%} to {cut:.0%}.",
        model=joined,
        whole=on_trees["whole", joined].accuracy,
        cut=on_trees["quarters", joined].accuracy,
    )

# %% tags=["hide-input"]
page.table(
    differences(
        {f"{a}, against {b}": (compared[a, "trees"], compared[b, "trees"]) for a, b in steps}
    ),
    "differences",
    "What each step gains on unseen {groups}, in percentage points of accuracy.",
    formats="+.1f",
    split="trees",
)

# %% [markdown]
# ### The leak inside MVRF
#
# In the paper, MVRF beats concatenation on tiles, but not on unseen trees. Here is a possible reason.
# Its stacker learns from out-of-bag votes, and those have the same leak: the row is out of the bag, but
# the rest of its tree is in. So the stacker may learn to trust the forests too much.
#
# We can give it honest votes, from forests that saw nothing of the row's tree. We call that **grouped**
# stacking. It has a price: those forests have even fewer trees to learn from, so their votes are noisy.
# Only a measurement can tell which effect wins.

# %%
stacked = {name: by_model[name]["trees"] for name in models}
stacked["MVRF, grouped"] = predict(
    features, clone(mvrf).set_params(stacking="groups"), "trees", parameters
)

# %% tags=["hide-input"]
concatenated = stacked[joined]
stackers = {name: stacked[name] for name in ("MVRF", "MVRF, grouped", "vote average")}
save_results(page, stackers, "stacking", "model")
gains = differences({name: (one, concatenated) for name, one in stackers.items()})
gains.insert(0, "accuracy", [one.accuracy for one in stackers.values()])
page.table(
    gains,
    "stacking",
    "Three ways to join votes, on unseen {groups}. The difference is in percentage points, "
    "against concatenation at {base:.1%}.",
    formats={"accuracy": ".1%", "difference": "+.1f", "95% interval": "+.1f"},
    base=concatenated.accuracy,
    split="trees",
)
_, (low, high) = difference(stacked["MVRF, grouped"], stacked["MVRF"])
page.say(
    "Here, grouped stacking {verdict} stacking on out-of-bag votes.",
    verdict="beats" if low > 0 else "loses to" if high < 0 else "cannot be told apart from",
)

# %% [markdown]
# An honest test does not make a classifier better. It tells you how good the classifier is, and so lets
# you see which changes help. From here on, the book gives both scores wherever it can.
# [Chapter 11](11_doing_better_on_unseen_trees.ipynb) sets out to raise the honest one.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - Hold out what will be new in use. For wood identification that is at least the tree.
# - Samples of one tree share its anatomy and its preparation. A classifier can learn either one in place
#   of the species.
# - The out-of-bag estimate holds out rows, not trees, so it has the same leak.
# - Compare two splits on the same rows, and say which species could not be tested.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 7.1.** You have time for 16 samples of each species. Use `simulated_wood` to compare 2
# trees of 8 samples with 8 trees of 2 samples. Which collection looks better by samples? Which would you
# rather take to the customs office?

# %% tags=["solution"]
# Solution
designs = {
    (f"{trees} trees of {16 // trees} samples", result.split): result
    for trees in (2, 8)
    for result in both_scores(
        lpq_features(simulated_wood(trees=trees, samples=16 // trees), as_drawn)
    ).values()
}
page.figure(
    score_dots(score_table(designs, "design", "split"), "design", "split"),
    "designs",
    "Simulated wood: two ways to spend the same effort.",
    stamp=True,
    split=["samples", "trees"],
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Choose by the `trees` score. Many samples of few trees give each test row many near twins, which
# flatters the `samples` score. More trees show the forest how the species varies, and give you more
# independent tests. So a better collection can have a worse score by samples.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 7.2.** In [chapter 3](03_local_phase_quantization.ipynb), a larger window stood up better
# to blur. Does it help on unseen trees? Try windows of 3, 7 and 15, on this collection if it has trees
# to hold out, and else on simulated wood. If you now report the best of the three, is that score honest?

# %% tags=["solution"]
# Solution
wood, own_settings = (
    collection.subset(collection.table["name"].isin(features.rows[plane])),
    parameters,
)
if "trees" not in supported_splits(wood, parameters):
    wood, own_settings = simulated_wood(), as_drawn

windows = {
    (window, result.split): result
    for window in (3, 7, 15)
    for result in both_scores(lpq_features(wood, own_settings.but(lpq_window=window))).values()
}
page.figure(
    score_curves(score_table(windows, "window (pixels)", "split"), "window (pixels)", "split"),
    "windows",
    "Both scores against the LPQ window, on {wood}.",
    wood="simulated wood" if wood.simulated else "this collection",
    stamp=wood.simulated,
    split=["samples", "trees"],
)
for window in (7, 15):
    gain, (low, high) = difference(windows[window, "trees"], windows[3, "trees"])
    page.say(
        "On unseen {groups}, a window of {window} scores {larger.accuracy:.0%}, against "
        "{usual.accuracy:.0%} for 3: {gain:+.0f} points (95% interval: {interval:+.0f}). "
        "So **{verdict}**.",
        window=window,
        larger=windows[window, "trees"],
        usual=windows[3, "trees"],
        gain=gain,
        interval=(low, high),
        verdict="it helps" if low > 0 else "it does harm" if high < 0 else "these data cannot tell",
    )

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# The best of the three would not be an honest score. Once you have chosen a setting by its test score,
# the test trees have helped to build the classifier. The best of several scores is partly luck. Choose
# settings on trees held out *within* the training set, or keep some trees aside until the very end.
#
# </details>

# %% [markdown]
# Next, [chapter 8](08_sift_and_resolution.ipynb) describes wood in another way: by its keypoints.
