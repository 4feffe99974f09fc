# %% [markdown]
# # 5. Seeing the errors

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - read a confusion matrix that is ordered by taxonomy;
# - look at hundreds of features at once with PCA, and know what such a picture hides;
# - go back from an error to the image that caused it.
#
# **Time:** 40 minutes.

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
species_pair = None  # two species to compare, as "Fagus crenata,Fagus japonica"
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from woodlib.book.chapter import open_chapter
from woodlib.book.examples import confused_pairs, surest_errors, tile_picture
from woodlib.book.methods_paragraph import record_methods
from woodlib.book.results import save_results, say_notes, say_splits
from woodlib.evaluation import predict
from woodlib.features.papers import lpq_features
from woodlib.models.forest import VoteForest
from woodlib.parameters import AUGMENTS
from woodlib.plots.confusion import confusion_matrix, error_explorer
from woodlib.plots.pca import pca_explorer, pca_panels
from woodlib.plots.wood import gallery

page = open_chapter("05_seeing_the_errors", globals())
collection = page.collection
protocol = page.parameters.under(page.parameters.split or "tiles")  # the paper's, or your own

# %% [markdown]
# An accuracy says how often a classifier is wrong. It does not say whether it mixes up two close
# relatives, as an expert might, or two woods that nobody would confuse.
#
# **Which species are taken for which, and why?**
#
# We take the forest of [chapter 4](04_one_plane_or_three.ipynb), first on one plane. By default it is
# scored by the paper's optimistic protocol. [Chapter 7](07_leave_k_trees_out.ipynb)
# counts the errors on unseen trees.

# %%
classifier = VoteForest(protocol.forest_size or 500, max_features=15, random_state=protocol.seed)

features = lpq_features(collection, protocol)
first_plane = features.planes[0]
one = predict(features.only(first_plane), classifier, protocol.split, protocol)
results = {first_plane: one}

# %% tags=["hide-input"]
say_splits(page, [protocol.split], features.planes[:2], protocol.augment)
say_notes(page, [one])

# %% [markdown]
# ## Where do the errors go?
#
# A **confusion matrix** has a row for each true species and a column for each predicted one. Each
# prediction is counted in one cell. Right answers lie on the diagonal, and all else is an error.
#
# We order the species by taxonomy, so that relatives are neighbours. An error close to the diagonal,
# inside a box, has stayed among relatives.

# %%
counts = one.confusion()  # pd.crosstab(true, predicted), with a row and a column for every species

# %% tags=["hide-input"]
page.figure(
    confusion_matrix(counts, one.taxonomy),
    "confusion-one-plane",
    "From the {plane} plane alone, as in Figure 7 of the first paper: {n:#error}, and an accuracy "
    "of {accuracy:.0%} under the {split} split. A number is a count, and its colour is its share of "
    "the row. The taxonomy is drawn on the left and on top. An orange box holds a genus, and a grey "
    "box a family. A species that could not be tested has a grey row.",
    plane=first_plane,
    n=(~one.correct).sum(),
    accuracy=one.accuracy,
)
if not collection.has_families:
    page.missing("It lacks families, so the species are grouped by genus only.")

# %% [markdown] tags=["exercise"]
# **Question.** Suppose that a row has marks in many columns. What does that mean? And a column with
# marks in many rows?

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# The row is a species that is hard to recognise: its wood is given many names. The column is a name
# that is given too easily, so you should doubt it when you get it. That often happens to a species
# that has many training rows, or very varied ones.
#
# </details>

# %% [markdown]
# A second plane may mend some of these errors. If the collection has one, look for the cells that
# fade, and for those that stay.

# %%
page.needs("two planes")
two = predict(features.only(*features.planes[:2]), classifier, protocol.split, protocol)
results["two planes"] = two

# %% tags=["hide-input"]
page.figure(
    confusion_matrix(two.confusion(), two.taxonomy),
    "confusion-two-planes",
    "From the {planes} planes, as in Figure 8 of the first paper: {n:#error}, and an accuracy of "
    "{accuracy:.0%} under the {split} split.",
    planes=list(two.planes),
    n=(~two.correct).sum(),
    accuracy=two.accuracy,
)

# %% [markdown]
# To find the pairs that matter, we leave out the diagonal. A pair then has two cells, one on each
# side of it. The table under the figure adds those two up.

# %% tags=["hide-input"]
page.needs(not one.correct.all(), "The classifier made no error on it.")
page.figure(
    error_explorer(counts, one.taxonomy),
    "errors",
    "Only the errors of the {plane} plane. Point at a cell, or tap it, to read it.",
    plane=first_plane,
)

# %%
pairs = confused_pairs(one)[["errors"]]
for result in list(results.values())[1:]:
    pairs["with two planes"] = confused_pairs(result)["errors"]

# %% tags=["hide-input"]
save_results(page, results, "errors", "model")
record_methods(page, results.values(), "lpq")
page.table(
    pairs.head(5),
    "pairs",
    "The pairs of species that the {plane} plane confuses most, with the errors of both directions.",
    formats={"first": "species", "second": "species"},
    plane=first_plane,
)

# %% [markdown]
# ## PCA draws the features on paper
#
# Each row is a point in a space with 256 axes, one for each code. We cannot draw that. But think of
# the shadow of a branch on a wall: turn the branch well, and the flat shadow shows most of its shape.
#
# **Principal component analysis**, or PCA, finds the shadow in which the points spread most. Its axes
# are called PC 1 and PC 2. It is not told the species. As in the paper, we fit it on all species and
# then show two at a time.

# %%
shadows = {}
for model, result in results.items():
    pca = PCA(n_components=2, random_state=protocol.seed)
    points = pca.fit_transform(features.only(*result.planes).X)
    shadows[model] = features.rows.assign(**{"PC 1": points[:, 0], "PC 2": points[:, 1]})
    page.say(
        "For {planes}, two components keep **{share:.0%}** of the variance of {n} features.",
        planes=list(result.planes),
        share=pca.explained_variance_ratio_.sum(),
        n=pca.n_features_in_,
    )

# %% [markdown]
# Unless you set the parameter `species_pair`, the errors choose the pairs: the most confused one, and
# among the others the one that a second plane helps most, if there is such a pair.

# %%
mended = (pairs["errors"] - pairs.iloc[:, -1]).iloc[1:]  # by the second plane
chosen = {"most confused": pairs.index[0]}
if (mended > 0).any():
    chosen["most helped"] = mended.idxmax()
chosen = {"your pair": protocol.species_pair} if protocol.species_pair else chosen

# %% tags=["hide-input"]
points = pd.concat(
    shadow[shadow["species"].isin(pair)].assign(panel=f"{reason}:\n{model}")
    for reason, pair in chosen.items()
    for model, shadow in shadows.items()
)
points["name"] = points[first_plane] + ", tile " + (points["tile"] + 1).astype(str)
shown = [tuple(sorted(pair)) for pair in chosen.values()]
page.needs(set(shown) <= set(pairs.index), "A species of your pair has no sample with every plane.")
page.figure(
    pca_explorer(points),
    "pca-pairs",
    "Pairs of species in the plane of the first two principal components, as in Figure 6 of the "
    "first paper. Each point is one row of features. Point at it to see which image it is from.",
    printed=pca_panels(points, "species"),
)
for pair in shown:
    page.say(
        "{pair:species} are taken for each other {n:#time} with one plane"
        + (", and {after:#time} with two." if len(results) > 1 else "."),
        pair=list(pair),
        n=pairs.loc[pair, "errors"],
        after=pairs.loc[pair].iloc[-1],
    )

# %% [markdown]
# Read such a picture with care. Two clouds that lie apart in the shadow do lie apart. Two clouds that
# overlap may still be apart along an axis that is not shown, and the forest uses them all.
#
# Look also for small clumps within one species, and point at them. Do their points come from the same
# image, or the same tree? If so, [chapter 7](07_leave_k_trees_out.ipynb) will matter.
#
# ## What tiling does to the features
#
# PCA can also show what the four data sets of [chapter 2](02_preparing_images.ipynb) do to one species.
# We fit one PCA on all four, so that the panels share their axes.

# %% tags=["hide-input"]
species = pairs.index[0][0]
if protocol.species_pair and protocol.species_pair[0] in features.y:
    species = protocol.species_pair[0]
parts = []
for tiling in AUGMENTS:
    table = lpq_features(collection, protocol.but(augment=tiling))
    parts.append(table.only(first_plane).subset(table.y == species))
cloud = pd.concat(part.rows.assign(panel=part.augment) for part in parts).reset_index()
cloud[["PC 1", "PC 2"]] = PCA(2, random_state=0).fit_transform(np.vstack([p.X for p in parts]))
cloud["position"] = "tile " + (cloud["tile"] + 1).astype(str)
page.figure(
    pca_panels(cloud, "position", share=True),
    "pca-tilings",
    "The {plane} features of {species:species} under each tiling, as in Figure S1 of the first "
    "paper. In OGRN, tile 1 is the original, tile 2 is blurred, tile 3 is rotated and tile 4 is "
    "noisy.",
    split=(),
    plane=first_plane,
    species=species,
)
spread = {part.augment: np.sqrt(part.X.var(axis=0).sum()) for part in parts}
page.say(
    "Over all 256 features, the OGRN tiles of this species spread **{ratio:.1f} times** as widely "
    "as its plain quarters.",
    ratio=spread["ogrn"] / spread["quarters"],
)

# %% [markdown]
# ## Look at the wood itself
#
# No chart replaces a look at the images. We pick the errors on which the forest was surest. Under
# each we put the two training rows that are most like it: one of the species that was named, and one
# of its own. Would you have made the same mistake? Is it anatomy that misleads, or a crack, a blur, or
# even a wrong label?

# %% tags=["hide-input"]
errors = surest_errors(one, features.only(first_plane))
page.needs(len(errors) > 0, "The classifier made no error on it, so there is none to show.")
pictures = [
    tile_picture(features, row, features.y[row])
    for rows in (errors.index, errors["like_predicted"], errors["like_true"])
    for row in rows
]
labels = ["this tile", "was taken for", "its own species"]
page.figure(
    gallery(pictures, len(errors), row_labels=labels, italic=True),
    "misidentified",
    "One error a column, each from another species, as the classifier saw it.",
)
page.table(
    errors[["species", "predicted", "votes", first_plane]].reset_index(drop=True),
    "surest-errors",
    "The images of those errors, and the share of the votes that went to the wrong name.",
    formats={"predicted": "species", "votes": ".0%"},
)

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - In a confusion matrix, a row shows what became of a species, and a column shows how far to trust
#   a name.
# - PCA shows a shadow. It can show that two species differ, but not that they are the same.
# - Always look at the images behind the errors.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 5.1.** The diagonal of `counts` holds each species' right answers. Divide it by the sums
# of the rows, which gives the **recall**, and by the sums of the columns, which gives the **precision**.
# Which name can you trust least? Which of the two numbers does a customs officer need?

# %% tags=["solution"]
# Solution
right = pd.Series(np.diag(counts), counts.index)
shares = pd.DataFrame({"recall": right / counts.sum(axis=1), "precision": right / counts.sum()})
page.table(
    shares.rename_axis("species").sort_values("precision").head(5),
    "precision",
    "The names with the lowest precision come first.",
    formats=".0%",
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# She needs both. Recall says how much of a protected timber she will catch. Precision says how often
# she is right when she stops a shipment. Precision also depends on how common each species is, so
# it will be different at a port than in a collection.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 5.2.** Fit the PCA on the most confused pair alone, and not on all species. Does the
# picture change? Why?

# %% tags=["solution"]
# Solution
pair = features.only(first_plane).subset(np.isin(features.y, pairs.index[0]))
alone = pair.rows.assign(panel="fitted on the pair")
alone[["PC 1", "PC 2"]] = PCA(2, random_state=0).fit_transform(pair.X)
among_all = shadows[first_plane].query("species in @pair.y").assign(panel="fitted on all species")
page.figure(
    pca_panels(pd.concat([among_all, alone], ignore_index=True), "species"),
    "pca-refitted",
    "The same rows, in two shadows.",
    split=(),
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# PCA turns towards the largest differences among the rows that it is given. With all species, those
# may have nothing to do with this pair. With the pair alone, they are the pair's own. But even then
# they may be differences between images or trees, and not between the two species.
#
# </details>

# %% [markdown]
# Next, [chapter 6](06_taxonomy_and_cost.ipynb) asks whether some errors are worse than others.
