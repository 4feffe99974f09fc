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
forest_size = None
codebook_size = None
group_name = None

# %%
import numpy as np
import pandas as pd
from sklearn.cluster import MiniBatchKMeans

from woodlib.book import keypoint_study as study
from woodlib.book.chapter import open_chapter
from woodlib.book.published import published
from woodlib.book.study import differences, save_results, say_notes, score_table
from woodlib.evaluation import bootstrap_interval, evaluate, predict, same_rows
from woodlib.features.patches import patch
from woodlib.methods import METHODS
from woodlib.parallel import one_thread
from woodlib.plots import keypoints as draw
from woodlib.plots.codewords import patch_rows
from woodlib.plots.scores import score_curves, score_dots
from woodlib.plots.theme import PALETTE
from woodlib.plots.wood import Picture
from woodlib.splits import cross_predict

page = open_chapter("09_bag_of_features", globals())
collection = page.collection
parameters, splits = study.choose_splits(page)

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
keypoints = study.find_keypoints(collection, parameters)
y = keypoints.y
first_folds = study.first_folds(keypoints, splits, parameters)
train = first_folds[splits[0]][0] if splits else np.arange(len(y))

rng = np.random.default_rng(parameters.seed)
k = study.size_that_fits(page, 8, keypoints, first_folds.values())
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
typical = study.typical_rows(keypoints)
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

# %%
for _, step in METHODS["bof-svm"].estimator(parameters, 1).steps:
    print(step)

# %% [markdown] tags=["exercise"]
# **Question.** k-means never sees a species name. Why not save time, and learn one codebook from
# all the images before splitting them?

# %% [markdown] tags=["solution"]
# The test images would help to shape the codewords. An oddity of a test slide could get a codeword
# of its own, which the wood that you identify next year will never get. The effect may be small,
# but a test is only fair if the model is finished before it meets the test images.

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
    """Train a method with `size` codewords, and score it on one hold-out."""
    model = METHODS[name].estimator(parameters.but(codebook_size=size), 1)
    fold, groups = first_folds[held_out], keypoints.groups(held_out)
    said = cross_predict(model, keypoints.X, y, [fold], groups, parameters.n_jobs)
    right = said.predicted == y[said.rows]
    units = keypoints.subset(said.rows).groups("trees" if "trees" in splits else "samples")
    low, high = bootstrap_interval(right, units, parameters.seed)
    scores = {"n": len(right), "accuracy": right.mean(), "low": low, "high": high}
    return {"method": name, "split": held_out, "codewords": size} | scores


names = ["bof-knn", "bof-lda", "bof-svm"]
swept = []
with page.if_supported():  # a codebook needs more keypoints than codewords
    for size in (100, 200, 300, 500, 600, 800, 1000):
        swept += [first_fold_score(name, size, held_out) for held_out in splits for name in names]
sweep = pd.DataFrame(swept)

# %% tags=["hide-input"]
if swept:
    page.figure(
        score_curves(sweep, "codewords", "method", "split"),
        "codebook_sweep",
        "Accuracy of Model 2 against the size of the codebook, as in the paper's Figure 4. "
        "A panel's title says what is held out. Bands are 95% intervals.",
    )
    wide = sweep.pivot(index=["split", "method"], columns="codewords", values="accuracy")
    peaks = published("hwang", 1).loc[names].pivot(columns="codebook_size", values="accuracy")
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
            "worth {step:.1%}.",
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
paper = published("hwang", 1)
whole, results = {}, {}
with page.if_supported():
    for name in paper.index if splits else []:  # sift-knn, ..., bof-rf
        scored = [evaluate(collection, name, held_out, parameters) for held_out in splits]
        whole[name] = scored[0]
        for result in same_rows(scored):  # only the species that every split can test
            results[name, result.split] = result

# %% tags=["hide-input"]
if results:
    scores, first = score_table(results, "method", "split"), results["sift-knn", splits[0]]
    ours = scores.pivot(index="method", columns="split", values="accuracy")
    table = pd.DataFrame({"published": paper["accuracy"]}).rename_axis("method")
    if len(whole["sift-knn"].table) > len(first.table):
        table[f"{splits[0]}, all species"] = {name: whole[name].accuracy for name in whole}
    table = table.join(ours[splits])
    percentages = dict.fromkeys(table.columns, ".1%")
    for name in whole:
        steps = METHODS[name].estimator(parameters, 1).named_steps.values()
        for column, setting in {"codewords": "codebook_size", "forest size": "forest_size"}.items():
            sizes = [getattr(step, setting) for step in steps if hasattr(step, setting)]
            table.loc[name, column] = sizes[0] if sizes else np.nan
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
    say_notes(page, results.values())

# %% [markdown]
# ## So, is counting better than averaging?
#
# In the paper it was, with all three classifiers. Here we compare the two models image by image.
# An interval for the *difference* is sharper than two separate intervals, because an image that is
# hard for one model is often hard for the other.

# %%
pairs = {
    f"{name}, {held_out}": (result, results[name.replace("bof", "sift"), held_out])
    for (name, held_out), result in results.items()
    if name in ("bof-knn", "bof-lda", "bof-svm")
}

# %% tags=["hide-input"]
if pairs:
    gains = differences(pairs).rename_axis("method, split")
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
if ("bof-svm", "samples") in results and ("bof-svm", "trees") in results:
    page.say(
        "Now compare the splits. On the very same images, the paper's best method scores "
        "**{samples.accuracy:.0%}** when the split is by image, and **{trees.accuracy:.0%}** "
        "when each whole {group} is held out. Only the second says what to expect of a new {group}.",
        samples=results["bof-svm", "samples"],
        trees=results["bof-svm", "trees"],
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
# **Exercise 9.1.** The sweep began at 100 codewords. Use `first_fold_score` to try `bof-svm` with
# 2, 8 and 32. Guess first: will two codewords do better than chance? What can two counts tell?

# %% tags=["solution"]
for held_out in splits[-1:]:
    with page.if_supported():
        small = pd.DataFrame(first_fold_score("bof-svm", size, held_out) for size in (2, 8, 32))
        page.table(
            small,
            "small_codebooks",
            "Very small codebooks. Guessing would score about {chance:.0%}.",
            formats=".0%",
            chance=1 / len(set(y)),
        )

# %% [markdown] tags=["solution"]
# Two counts still tell how many keypoints there are, and how they divide between two broad kinds.
# Where SIFT can see the cells, smaller ones give more keypoints in the same field. So the counts
# bring back something of cell size, which a single descriptor throws away. More codewords add
# what the cells look like.

# %% [markdown] tags=["exercise"]
# **Exercise 9.2.** Turn the counts into shares that sum to 1. To do so, put scikit-learn's
# `Normalizer("l1")` after the first step of the `bof-svm` pipeline, and score it with `predict`.
# What information have you removed? When would you want it gone?

# %% tags=["solution"]
from sklearn.preprocessing import Normalizer

model = METHODS["bof-svm"].estimator(parameters, 1)
model.steps.insert(1, ("shares", Normalizer("l1")))
for held_out in splits[-1:] if "bof-svm" in whole else []:
    page.say(
        "Under `{held_out}`, counts score {counts.accuracy:.0%} ({counts.interval:.0%}), and "
        "shares score {shares.accuracy:.0%} ({shares.interval:.0%}).",
        held_out=held_out,
        counts=results["bof-svm", held_out],
        shares=predict(keypoints, model, held_out, parameters),
    )

# %% [markdown] tags=["solution"]
# Shares drop the total number of keypoints. That total depends on the size of the cells, which
# belongs to the wood. It also depends on the focus and on the thickness of the section, which do
# not. Shares can help where slides differ much in quality, and hurt where cell size is the clue.
