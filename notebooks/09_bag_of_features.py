# %% [markdown]
# # 9. Bag of features

# %% [markdown] tags=["objectives"]
# **You will learn**
#
# - how k-means sorts keypoints into kinds, called codewords;
# - how an image becomes a histogram of codewords, and how many codewords it takes;
# - how the second paper's seven methods score by image, and on unseen trees.
#
# **Time:** 45 minutes.

# %% [markdown]
# [Chapter 8](08_sift_and_resolution.ipynb) averaged all the keypoints of an image. That is like
# describing a wood by its average cell. A few vessels among thousands of fibres hardly move the
# average, though they may be just what sets the species apart.
#
# An anatomist would count each kind of cell instead. **Does counting kinds of keypoint name species
# better than averaging them?**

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
forest_size = None  # the number of decision trees in a forest
codebook_size = None  # the number of codewords
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
import numpy as np
import pandas as pd
from sklearn.cluster import MiniBatchKMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from woodlib import BagOfFeatures
from woodlib.book.chapter import open_chapter
from woodlib.book.examples import typical_rows
from woodlib.book.methods_paragraph import record_methods
from woodlib.book.published import published
from woodlib.book.results import save_results, say_notes, say_splits
from woodlib.evaluation import (
    differences,
    make_folds,
    predict,
    predict_each,
    score_table,
    usual_splits,
)
from woodlib.features.papers import sift_keypoints
from woodlib.features.patches import patch
from woodlib.features.sift import mean_descriptor
from woodlib.models.forest import VoteForest
from woodlib.models.tuning import RbfSvm, Tuned
from woodlib.parallel import one_thread
from woodlib.plots import keypoints as draw
from woodlib.plots.codewords import patch_rows
from woodlib.plots.scores import score_curves, score_dots
from woodlib.plots.theme import PALETTE
from woodlib.plots.wood import Picture

page = open_chapter("09_bag_of_features", globals())
collection = page.collection

# The paper uses one plane, and tests one image in five.
parameters = page.parameters.but(planes=collection.planes[0], folds=page.parameters.folds or 5)
splits = usual_splits(collection, parameters, "bof-svm")  # the paper's, and then the honest one
parameters = parameters.under(splits[0])
say_splits(page, splits, parameters.planes, parameters.augment)

# %% tags=["hide-input"]
page.needs("trees", "So every score on this page is optimistic.")

# %% [markdown]
# ## Sort the keypoints into kinds
#
# Nobody has told the computer what a vessel or a fibre is. It must find its own kinds, by putting
# descriptors that are alike into the same heap. The method is **k-means**:
#
# 1. Pick k descriptors that lie far apart, as the first centres.
# 2. Give each descriptor to its nearest centre.
# 3. Move each centre to the mean of its descriptors, and go back to step 2.
#
# Each final centre is a **codeword**, and the list of them is the **codebook**. The *mini-batch*
# form of k-means looks at only 100 descriptors in each round, which is much faster. We begin with
# eight codewords, few enough to draw. They are learned from training images only.

# %%
keypoints = sift_keypoints(collection, parameters)
y = keypoints.y
first_folds = {name: make_folds(keypoints.rows, name, parameters)[0] for name in splits}
train, _ = first_folds[splits[0]]

# %%
k = 8
page.needs(sum(map(len, keypoints.X[train])) >= k, "SIFT finds next to no keypoints in it.")

rng = np.random.default_rng(parameters.seed)
chosen = [row for row in rng.permutation(train) if len(keypoints.X[row])][:30]
found = [keypoints.X[row].load().descriptors for row in chosen]
pool = np.vstack([rng.permutation(one)[:1000] for one in found], dtype=np.float32)

kmeans = MiniBatchKMeans(k, batch_size=100, n_init=1, random_state=parameters.seed)
with one_thread():  # on batches this small, more threads only slow it down
    kmeans.fit(pool)

page.say(
    "{n:#descriptor} went in. The codebook that came out has {k} rows of {width} numbers.",
    n=len(pool),
    k=len(kmeans.cluster_centers_),
    width=kmeans.cluster_centers_.shape[1],
)

# %% [markdown]
# A codeword is 128 numbers, which is hard to picture. So look at the wood round some of the
# keypoints that are nearest to it.

# %% tags=["hide-input"]
typical = typical_rows(keypoints)
views, nearest, examples = [], [], {f"codeword {word}": [] for word in range(kmeans.n_clusters)}
for row in typical.iloc[[0, len(typical) // 2]]:
    found, image = keypoints.X[row].load(), keypoints.tile(row)
    words = kmeans.predict(found.descriptors.astype(np.float32)) if len(found) else np.zeros(0, int)
    for word, shown in enumerate(examples.values()):
        shown += [patch(image, one) for one in rng.permutation(found.places[words == word])[:3]]
    picture = Picture(image, y[row], keypoints.resolution[keypoints.planes[0]])
    views.append((picture, found.places))
    nearest.append(words)
page.figure(
    patch_rows(examples, colours=PALETTE),
    "codewords",
    "Patches of each codeword, picked at random from two images. Each is turned and scaled as SIFT "
    "sees it, with its keypoint in the centre.",
    split=(),
)

# %% [markdown]
# ## Count each kind
#
# Now give every keypoint of an image the number of its nearest codeword, and count.

# %% tags=["hide-input"]
picture, places = views[0]
side = round(np.sqrt(350 * picture.pixels.size / max(1, len(places))))  # room for 350 keypoints
page.figure(
    draw.wood_to_histogram([draw.middle(*view, side) for view in views], nearest, len(examples)),
    "histograms",
    "Above: the middle of an image, with each keypoint in the colour of its codeword. "
    "Below: the counts over that whole image.",
    split=(),
)

# %% [markdown]
# With descriptors $d_1, \dots, d_n$ and codewords $c_1, \dots, c_k$, bar $j$ has the height
#
# $$h_j = \text{the number of descriptors } d_i \text{ whose nearest codeword is } c_j .$$
#
# The histogram forgets where each keypoint was, as if all had been shaken in a bag. Hence the name
# **bag of features**. In code it is two lines.

# %%
descriptors = keypoints.X[chosen[0]].load().descriptors.astype(np.float32)
words = kmeans.predict(descriptors)
np.bincount(words, minlength=kmeans.n_clusters)

# %% [markdown]
# ## Model 2: a classifier on the counts
#
# woodlib's `BagOfFeatures` holds these steps: `fit` learns the codebook, and `transform` counts.
# It is the first step of a scikit-learn pipeline, so each fold learns a codebook of its own.
# The second step is one of the classifiers of [chapter 8](08_sift_and_resolution.ipynb). Every score
# below comes from this cell.

# %%
neighbours = KNeighborsClassifier(1, weights="distance", algorithm="brute")
svm = Tuned(RbfSvm(), {"C": [10, 100, 1], "sharpness": [0.25, 1, 0.06]}, parameters.seed)
classifiers = {  # try others, or add your own
    "knn": Tuned(neighbours, {"n_neighbors": [1, 3, 5, 9]}, parameters.seed),
    "lda": LinearDiscriminantAnalysis(),
    "svm": make_pipeline(StandardScaler(), svm),
}


def bag_then(classifier, size):
    """A codebook of `size` codewords, and a classifier on their counts."""
    return make_pipeline(BagOfFeatures(size, random_state=parameters.seed), classifier)


# %% [markdown] tags=["exercise"]
# **Question.** k-means never sees a species name. Why not save time, and learn one codebook from
# all the images before splitting them?

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# The test images would help to shape the codewords. An oddity of a test slide could get a codeword
# of its own, which the wood that you identify next year will never get. The effect may be small,
# but a test is only fair if the model is finished before it meets the test images.
#
# </details>

# %% [markdown]
# ## How many codewords?
#
# With too few, vessels and fibres share a codeword. With too many, one kind of cell is spread over
# many bars, and each count is mostly chance. The paper tries 100 to 1000.
#
# Every size needs a new codebook. So, like the paper, this sweep tests on **one hold-out** only:
# the first fold of each split. The three classifiers share that fold's codebook.


# %%
def first_fold_score(name, size, held_out):
    """Train a classifier on `size` codewords, and score it on one hold-out."""
    model = bag_then(classifiers[name], size)
    return predict(keypoints, model, held_out, parameters, folds=[first_folds[held_out]])


swept = {
    (f"bof-{name}", held_out, size): first_fold_score(name, size, held_out)
    for size in (100, 200, 300, 500, 600, 700, 800, 1000)
    for held_out in splits
    for name in classifiers
}
# One hold-out may be easy or hard. To see which, one model meets every fold.
pooled = {
    one: predict(keypoints, bag_then(classifiers["svm"], 500), one, parameters) for one in splits
}

# %% tags=["hide-input"]
sweep = score_table(swept, "method", "split", "codewords")
page.figure(
    score_curves(sweep, "codewords", "method", "split"),
    "codebook_sweep",
    "Accuracy of Model 2 on one hold-out against the size of the codebook, as in the paper's "
    "Figure 4. A panel's title says what is held out. Bands are 95% intervals.",
)
wide = sweep.pivot(index=["split", "method"], columns="codewords", values="accuracy")
peaks = (
    published("hwang", 1)
    .loc[["bof-knn", "bof-lda", "bof-svm"]]
    .pivot(columns="codebook_size", values="accuracy")
)
wide = pd.concat([wide, pd.concat({"published": peaks.rename(columns=int)})]).rename_axis(
    ["split", "method"]
)
page.table(
    wide.sort_index(axis=1),
    "codebook_sweep",
    "The same accuracies, by number of codewords. The paper prints only each classifier's "
    "peak, on its own images. Each split tests different images here, so compare along a row.",
    formats=".1%",
)
for held_out, line in sweep[sweep["method"] == "bof-svm"].groupby("split"):
    best = line.loc[line["accuracy"].idxmax()]
    page.say(
        "Under `{held_out}`, the SVM's lowest score is {worst:.0%}. Its highest, "
        "{best.accuracy:.0%}, first comes at {best.codewords} codewords. "
        "This hold-out has {best.n:#prediction}, so each one is "
        "worth {step:.1%}. With 500 codewords it gives {first.accuracy:.0%}, where all the folds "
        "together give **{every.accuracy:.0%}**.",
        first=swept["bof-svm", held_out, 500],
        every=pooled[held_out],
        held_out=held_out,
        worst=line["accuracy"].min(),
        best=best,
        step=1 / best["n"],
    )

# %% [markdown]
# Read the trend, not the wiggles: another hold-out would wiggle differently. In the paper,
# accuracy rose up to 500 codewords and then stayed
# level, except that LDA declined beyond 700. LDA has a reason to: it estimates how every pair of
# features varies together, and that goes badly when the number of features comes near the number
# of training images.
#
# ## All seven methods
#
# The paper's Table 1 compares Model 1, Model 2, and the random forest of
# [chapter 10](10_what_the_forest_looks_at.ipynb). We keep the paper's codebook sizes rather than
# our own peaks, unless you set `codebook_size`. This time every fold is tested.

# %%
forest = VoteForest(parameters.forest_size or 750, "sqrt", random_state=parameters.seed)
means = keypoints.map(mean_descriptor)

sizes = {f"bof-{name}": parameters.codebook_size or 500 for name in [*classifiers, "rf"]}
sizes["bof-lda"] = parameters.codebook_size or 600

methods = {f"sift-{name}": (means, classifier) for name, classifier in classifiers.items()}
for name, classifier in (classifiers | {"rf": forest}).items():
    methods[f"bof-{name}"] = keypoints, bag_then(classifier, sizes[f"bof-{name}"])

results = {
    (name, held_out): result
    for name, (table, model) in methods.items()
    for held_out, result in predict_each(table, model, splits, parameters).items()
}

# %% tags=["hide-input"]
scores, first = score_table(results, "method", "split"), next(iter(results.values()))
paper = published("hwang", 1)
table = scores.pivot(index="method", columns="split", values="accuracy")
table = table.loc[list(methods), splits[::-1]].assign(published=paper["accuracy"])
whole = {name: predict(*method, splits[0], parameters) for name, method in methods.items()}
if any(len(one.table) > len(first.table) for one in whole.values()):
    table[f"{splits[0]}, all species"] = {name: one.accuracy for name, one in whole.items()}
percentages = dict.fromkeys(table.columns, ".1%")
table["codewords"] = pd.Series(sizes)
table["forest size"] = pd.Series({"bof-rf": getattr(forest, "forest_size", np.nan)})
working = first.resolution[keypoints.planes[0]]
page.table(
    table,
    "table_1",
    "The paper's Table 1 beside ours. The published scores are for its own 39 species, split "
    "by image, at 2.94 µm/px (1.47 for sift-knn). Ours are at {scale}, with our sizes listed.",
    formats=percentages | {"codewords": ".0f", "forest size": ".0f"},
    scale=f"{working:g} µm/px" if working else "the images' own resolution",
)
theirs = paper["accuracy"].rename_axis("method").reset_index().assign(split="published")
page.figure(
    score_dots(pd.concat([scores, theirs]), "method", "split", 1 / len(set(y))),
    "table_1",
    "Our scores on {n:#prediction} each, with 95% intervals. The published scores are for "
    "the paper's own images, and have no interval.",
    n=len(first.table),
)
save_results(page, results, "table_1", "method", "split")
record_methods(page, results.values(), "sift")
say_notes(page, results.values())

# %% [markdown]
# ## So, is counting better than averaging?
#
# In the paper it was, with all three classifiers. Here we compare the two models image by image.
# An interval for the *difference* is sharper than two separate intervals, because an image that is
# hard for one model is often hard for the other.

# %%
gains = differences(
    {
        f"bof-{name}, {held_out}": (
            results[f"bof-{name}", held_out],
            results[f"sift-{name}", held_out],
        )
        for name in classifiers
        for held_out in splits
    }
).rename_axis("method, split")

# %% tags=["hide-input"]
page.table(
    gains,
    "counting_against_averaging",
    "How far counting scores above averaging with the same classifier, in percentage points.",
    formats="+.1f",
)
ahead = sum(low > 0 for low, _ in gains["95% interval"])
behind = sum(high < 0 for _, high in gains["95% interval"])
page.say(
    "Of these {n} comparisons, counting clearly wins **{ahead}** and clearly loses **{behind}**.",
    n=len(gains),
    ahead=ahead,
    behind=behind,
)
for one, other in zip(splits, splits[1:], strict=False):
    page.say(
        "Now compare the splits. On the very same images, `bof-svm`, the paper's best method, scores "
        "**{samples.accuracy:.0%}** when the split is by image, and **{trees.accuracy:.0%}** "
        "when each whole {group} is held out. Only the second says what to expect of a new {group}.",
        samples=results["bof-svm", one],
        trees=results["bof-svm", other],
    )

# %% [markdown]
# The paper has no score on unseen trees, and its collection could give only part of one. In the
# Kyoto xylarium's public set of these images, 27 of the 39 species come from a single tree. For
# those, every test image has images of its own tree in training.
# [Chapter 7](07_leave_k_trees_out.ipynb) shows why that matters.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - A codebook is a list of typical keypoints, found by k-means. An image becomes a count of each.
# - Counting gives a rare structure a bar of its own, where an average would drown it.
# - The codebook is part of the model. Learn it from the training images alone.
# - A score by image and a score on unseen trees answer different questions. Say which you give.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 9.1.** The sweep began at 100 codewords. Use `first_fold_score` to try the SVM with
# 2, 8 and 32. Guess first: will two codewords do better than chance? What can two counts tell?

# %% tags=["solution"]
# Solution
small = {size: first_fold_score("svm", size, splits[-1]) for size in (2, 8, 32)}
page.table(
    score_table(small, "codewords").drop(columns="fold_std"),
    "small_codebooks",
    "Very small codebooks, on the first fold of the {split} split, with 95% intervals.",
    formats=".0%",
    split=splits[-1],
)
page.say(
    "Guessing would score about {chance:.0%}. Two codewords **{verdict}** that.",
    chance=1 / len(set(y)),
    verdict="beat" if small[2].interval[0] > 1 / len(set(y)) else "do not clearly beat",
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Two counts still tell how many keypoints there are, and how they divide between two broad kinds.
# Where SIFT can see the cells, smaller ones give more keypoints in the same field. So the counts
# can bring back something of cell size, which a single descriptor throws away. More codewords add
# what the cells look like.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 9.2.** Turn the counts into shares that sum to 1. To do so, put scikit-learn's
# `Normalizer("l1")` in a pipeline before the SVM, give that to `bag_then`, and score it with `predict`.
# What information have you removed? When would you want it gone?

# %% tags=["solution"]
# Solution
from sklearn.preprocessing import Normalizer

on_shares = bag_then(make_pipeline(Normalizer("l1"), classifiers["svm"]), sizes["bof-svm"])
page.say(
    "Under `{held_out}`, counts score {counts.accuracy:.0%} ({counts.interval:.0%}), and "
    "shares score {shares.accuracy:.0%} ({shares.interval:.0%}).",
    held_out=splits[-1],
    counts=results["bof-svm", splits[-1]],
    shares=predict(keypoints, on_shares, splits[-1], parameters),
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Shares drop the total number of keypoints. That total depends on the size of the cells, which
# belongs to the wood. It also depends on the focus and on the thickness of the section, which do
# not. Shares can help where slides differ much in quality, and hurt where cell size is the clue.
#
# </details>
