# %% [markdown]
# # 8. SIFT and resolution

# %% [markdown] tags=["objectives"]
# **You will learn**
#
# - how SIFT finds small landmarks in wood, and describes each with 128 numbers;
# - how to name a species from the average of those descriptions;
# - how to test which resolution suits your images.
#
# **Time:** 45 minutes.

# %% [markdown]
# Local phase quantization treats every pixel alike. A wood anatomist does not. The eye jumps to a
# vessel, to a ray, to the corner where three cells meet. Hwang, Kobayashi and Sugiyama let the
# computer do something similar, on cross sections of 39 species of the laurel family. This chapter
# and the next two follow their paper.
#
# What counts as a landmark depends on how closely you look. So this chapter asks:
# **how fine must an image be for its landmarks to tell the species?**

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
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
import cv2
import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from woodlib.book.chapter import open_chapter
from woodlib.book.examples import typical_rows
from woodlib.book.methods_paragraph import record_methods
from woodlib.book.published import published
from woodlib.book.results import save_results, say_notes, say_splits
from woodlib.evaluation import predict, predict_each, score_table, usual_splits
from woodlib.features.papers import halvings, sift_keypoints
from woodlib.features.patches import patch
from woodlib.features.sift import mean_descriptor
from woodlib.models.tuning import RbfSvm, Tuned
from woodlib.plots import keypoints as draw
from woodlib.plots.scores import score_curves
from woodlib.plots.wood import Picture, gallery, picture_of

page = open_chapter("08_sift_and_resolution", globals())
collection = page.collection

# The paper uses one plane, and tests one image in five.
parameters = page.parameters.but(planes=collection.planes[0], folds=page.parameters.folds or 5)
splits = usual_splits(collection, parameters, "bof-svm")  # the paper's, and then the honest one
parameters = parameters.under(splits[0])
say_splits(page, splits, parameters.planes, parameters.augment)

# %% tags=["hide-input"]
page.needs("trees", "So every score on this page is optimistic.")

# %% [markdown]
# ## The wood, and the plan
#
# The paper uses one plane only. Look at the species side by side. Which would you confuse?

# %% tags=["hide-input"]
plane = parameters.planes[0]
firsts = collection.table[collection.table["plane"] == plane].groupby("species")["name"].first()
shown = firsts.head(84)
pictures = [picture_of(collection, name, species, side=360) for species, name in shown.items()]
page.figure(
    gallery(pictures, min(len(shown), 4 if len(shown) <= 12 else 6), italic=True),
    "species",
    "One {plane} image each of {n:#species}. The paper's Figure 1 shows its 39 in this way.",
    plane=plane,
    n=len(shown),
    split=(),
)

# %% [markdown]
# The paper builds three models. All start from the same landmarks, which are called **keypoints**.

# %% tags=["hide-input"]
page.figure(
    draw.three_models(),
    "models",
    "The three models, after the paper's Figure 2. Model 1 averages an image's keypoints. "
    "Models 2 and 3 sort them into kinds, and count each kind.",
    stamp=False,
)

# %% [markdown]
# ## A keypoint is a spot
#
# SIFT, the *scale-invariant feature transform*, looks for spots that are brighter or darker than
# what surrounds them. In a thin section lit from below, the hollow of a cell, its lumen, is a
# bright spot. The corner between cells is a dark one. On a solid block, pores are the dark spots.
#
# To find spots, blur the image a little, then a little more, and subtract. Whatever is much smaller
# than the blur is gone from both copies. Whatever is much larger is the same in both. Only spots of
# about the size of the blur are left.

# %%
keypoints = sift_keypoints(collection, parameters)  # of every image; slow the first time
row = typical_rows(keypoints).iloc[0]
image = keypoints.tile(row)  # grey and stretched, as in chapter 2


def spots(image, sigma):
    """The difference of two blurred copies."""
    less = cv2.GaussianBlur(image, (0, 0), sigma)
    more = cv2.GaussianBlur(image, (0, 0), sigma * np.sqrt(2))
    return less - more


# %% tags=["hide-input"]
wood = Picture(image, "the wood", keypoints.resolution[plane])
pictures = [wood]
for sigma in (1, 4, 12):
    difference = spots(image, sigma)
    pictures.append(Picture(0.5 + difference / (6 * difference.std() + 1e-9), f"σ = {sigma} px"))
page.figure(
    gallery([draw.middle(one, np.zeros((0, 4)), 200)[0] for one in pictures]),
    "spots",
    "Part of an image of {species:species}, and the difference of two blurs at three sizes. "
    "Mid-grey is zero. A wider blur picks out larger spots.",
    split=(),
    species=keypoints.y[row],
)

# %% [markdown]
# Write $G_\sigma * I$ for the image $I$ blurred by a Gaussian of width $\sigma$. The pictures show
#
# $$D_\sigma = G_\sigma * I - G_{\sqrt{2}\,\sigma} * I .$$
#
# A keypoint is a place where $D_\sigma$ is higher, or lower, than at all the neighbouring pixels
# *and* at the neighbouring sizes of blur. So a keypoint has a size as well as a position. OpenCV
# does the search. These are the paper's settings:

# %%
detector = cv2.SIFT_create(
    nOctaveLayers=2,  # sizes of blur tried between one size and its double
    contrastThreshold=0.06,  # fainter spots are dropped
    edgeThreshold=10,  # so are long, thin ones
    sigma=1.6,  # the first blur
)
grey = cv2.convertScaleAbs(image, alpha=255)  # SIFT wants whole numbers from 0 to 255
points, descriptors = detector.detectAndCompute(grey, None)

page.say(
    "SIFT finds {n:#keypoint} in this image. woodlib, which ran the same lines, found {ours:,}.",
    n=len(points),
    ours=len(keypoints.X[row]),
)

# %% tags=["hide-input"]
places = np.array([(*point.pt, point.size, point.angle) for point in points]).reshape(-1, 4)
close = min(80, min(image.shape) // 2)
views = [
    (wood._replace(title="all the keypoints"), places),
    draw.middle(wood._replace(title="the middle, enlarged"), places, close),
]
page.figure(
    draw.keypoints_on_wood(views),
    "keypoints",
    "Keypoints on {species:species}. Each circle has the size of its spot.",
    split=(),
    species=keypoints.y[row],
)

# %% [markdown] tags=["exercise"]
# **Question.** A ray is easy to see. Why would SIFT put no keypoint on a long, even stretch of one?

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Along an even line every place looks the same, so no place stands out from its neighbours. The
# edge threshold drops such spots on purpose. A ray gets keypoints where something interrupts it:
# an end wall, a dark deposit, or the corner of the cell beside it.
#
# </details>

# %% [markdown]
# ## A descriptor says what the spot looks like
#
# SIFT then describes the wood round each keypoint, in three steps.
#
# 1. Cut out a square six times as wide as the spot. Turn it so that its main *gradient*, the
#    direction from dark to bright, points to the right.
# 2. Divide it into 4 × 4 boxes. In each, add up the gradients in 8 directions.
# 3. List the 4 × 4 × 8 = 128 sums, scaled to a fixed overall length. That is the **descriptor**.

# %% tags=["hide-input"]
page.needs(len(points) > 0, "SIFT finds no keypoint in this image.")
from_middle = np.hypot(*(places[:, :2] - np.array(image.shape[::-1]) / 2).T)
number = np.argmin(from_middle / min(image.shape) + abs(np.log(places[:, 2] / 5)))
place = places[number]
page.figure(
    draw.descriptor_parts(wood, place, patch(image, place, side=96), descriptors[number]),
    "descriptor",
    "From a keypoint to its descriptor. The square is turned until the arrow points to the "
    "right. Each of the 128 blue lines in the middle is one bar on the right.",
    split=(),
)

# %% [markdown]
# The square grows with the spot and turns with it. So a descriptor hardly changes when the slide is
# turned or the lamp is dimmed. That has a price: a descriptor does not record how large a cell is,
# which is one of the first things that an anatomist measures.
#
# ## Model 1: the average keypoint
#
# A classifier needs the same number of features from every image, and images differ in their
# number of keypoints. The paper says only that each image became 128 numbers. We take the mean of
# its descriptors.

# %%
means = keypoints.map(mean_descriptor)  # descriptors.mean(axis=0), for each image
X = means.X

# %% [markdown]
# The paper tries three classifiers.
#
# | classifier | how it decides |
# |---|---|
# | k-NN, *k nearest neighbours* | It asks the k most similar training images. |
# | LDA, *linear discriminant analysis* | It draws flat borders between the species' averages. |
# | SVM, *support vector machine* | It draws curved borders, as far from the training images as it can. |
#
# k-NN and the SVM have settings, which the paper does not give. `Tuned` chooses them inside each
# training fold, so that the test images have no say. `RbfSvm` is scikit-learn's `SVC` in faster code.

# %%
neighbours = KNeighborsClassifier(1, weights="distance", algorithm="brute")
svm = Tuned(RbfSvm(), {"C": [10, 100, 1], "sharpness": [0.25, 1, 0.06]}, parameters.seed)
classifiers = {  # try others, or add your own
    "knn": Tuned(neighbours, {"n_neighbors": [1, 3, 5, 9]}, parameters.seed),
    "lda": LinearDiscriminantAnalysis(),
    "svm": make_pipeline(StandardScaler(), svm),
}

for held_out, result in predict_each(means, classifiers["svm"], splits, parameters).items():
    page.say("With `{name}` held out, the SVM scores {it.accuracy:.0%}.", name=held_out, it=result)

# %% [markdown]
# ## Halve the resolution, and try again
#
# The paper starts at 0.74 µm a pixel, and halves the resolution four times. We start from the
# collection's own resolution, or the finest that SIFT has room for. We stop early when more than 5%
# of the images have no keypoints left, since nothing can be said about those.
#
# An image can be made coarser, but not finer. So the fine half of the paper's Figure 3, at 0.74 and
# 1.47 µm a pixel, needs images finer than 2.94 µm a pixel.

# %%
own = collection.table.loc[collection.table["plane"] == plane, "um_per_px"].max()  # NaN if unknown
finest = parameters.but(resolution=parameters.resolution or (own if own > 0 else None))

levels, counted = {}, []
for shrink in halvings(collection, finest):  # 1, 2, 4, 8, 16
    found = sift_keypoints(collection, finest, shrink)
    counts = np.array([len(one) for one in found.X])
    scale = found.resolution[plane] or shrink
    empty = np.mean(counts == 0)
    counted.append((scale, np.median(counts), empty))
    if empty > 0.05 and levels:
        break
    levels[scale] = found

# %% tags=["hide-input"]
axis = "µm per pixel" if own > 0 else "times reduced"


def worded(scale):
    return f"{scale:g} µm/px" if own > 0 else "full size" if scale == 1 else f"1/{scale:g} size"


views = []
for scale, found in levels.items():
    picture = Picture(found.tile(row), worded(scale), found.resolution[plane])
    side = round(max(160 * min(levels), 24 * max(levels)) / scale)
    views.append(draw.middle(picture, found.X[row].load().places, side))
page.figure(
    draw.keypoints_on_wood(views, columns=max(2, len(views)) if len(views) < 5 else 3),
    "keypoints_by_resolution",
    "The same field of {species:species} at each resolution that is scored, with its keypoints.",
    split=(),
    species=keypoints.y[row],
)
tally = pd.DataFrame(counted, columns=[axis, "median keypoints", "share with none"])
page.table(
    tally.assign(scored=np.where(tally[axis].isin(levels), "yes", "no")),
    "keypoints_by_resolution",
    "Keypoints in each image, at each resolution tried.",
    split=(),
    formats={axis: "g", "median keypoints": ",.0f", "share with none": ".1%"},
)
if not own > 0:
    page.missing(
        "It gives no µm per pixel. The sweep counts how many times the images are reduced, and "
        "cannot be matched with the paper's resolutions."
    )

# %% [markdown]
# A spot must be a few pixels wide to be found. As the pixels grow, the smallest cells drop out
# first, and the keypoints that remain sit on larger things. Each resolution shows SIFT a different
# part of the anatomy. Now score each one, with every classifier and every fold.

# %%
results = {}
for scale, found in levels.items():
    table = found.map(mean_descriptor)
    for name, classifier in classifiers.items():
        for held_out, result in predict_each(table, classifier, splits, parameters).items():
            results[scale, f"sift-{name}", held_out] = result

# %% tags=["hide-input"]
names = [f"sift-{name}" for name in classifiers]
sweep = score_table(results, axis, "method", "split")
page.figure(
    score_curves(sweep, axis, "method", "split", log=True),
    "resolution_sweep",
    "Accuracy of Model 1 as the images get coarser, as in the paper's Figure 3. A panel's title "
    "says what is held out. Bands are 95% intervals."
    + " These images start at {start}, so the fine half of that figure is missing."
    * bool(own > 0 and min(levels) >= 2.94),
    start=worded(min(levels)),
)
save_results(page, results, "model_1", axis, "method", "split")
record_methods(page, results.values(), "sift")
say_notes(page, [results[min(levels), name, one] for name in names for one in splits])

ranked = sweep.sort_values("accuracy", ascending=False, kind="stable")
best = ranked.drop_duplicates(["split", "method"]).set_index(["split", "method"])
paper = published("hwang", 1).reindex(names)
columns = {}
for held_out in splits[::-1]:  # the strictest first, where a narrow screen shows it
    columns[held_out] = best.loc[held_out, "accuracy"]
    columns[f"{held_out} at"] = best.loc[held_out, axis].map(worded)
columns["published"] = paper["accuracy"]
columns["published at"] = paper["resolution"].map("{:g} µm/px".format, na_action="ignore")
page.table(
    pd.DataFrame(columns).loc[names].rename_axis("method"),
    "best_resolution",
    "Each classifier's best accuracy, and the resolution at which it came. The published "
    "figures are for the paper's own images, split by image.",
    formats=".1%",
)
for held_out in splits:
    winner = ranked[ranked["split"] == held_out].iloc[0]
    line = sweep[(sweep["split"] == held_out) & (sweep["method"] == winner["method"])]
    rivals = line.loc[(line[axis] != winner[axis]) & (line["accuracy"] >= winner["low"]), axis]
    page.say(
        "Under `{held_out}`, the best is {winner.method} at {scale}, with "
        "**{winner.accuracy:.0%}** (95% interval: {interval:.0%}). "
        + (
            "It scores within that interval at {rivals} too, so the choice is not clear-cut."
            if len(rivals)
            else "At no other resolution does it score within that interval."
        ),
        held_out=held_out,
        winner=winner,
        scale=worded(winner[axis]),
        interval=(winner["low"], winner["high"]),
        rivals=[worded(scale) for scale in rivals],
    )

# %% [markdown]
# In the paper, the finest images were not the best. LDA and the SVM peaked at 2.94 µm a pixel, a
# quarter of the microscope's resolution. The authors' explanation is that finer images add
# keypoints on details that say nothing about the species. The next two chapters work at 2.94 µm a
# pixel where the collection allows it, and else at its own resolution. The parameter `resolution`
# changes that.

# %% [markdown] tags=["note"]
# **The best of many scores is a little too good.** It was picked by looking at the test images, so
# some of its lead is luck. Use a sweep to choose a setting. To report a score for that setting,
# test it on trees that had no part in the choice.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - A keypoint is a bright or dark spot with a position, a size and a direction. Its descriptor is
#   128 numbers about the gradients round it.
# - Resolution decides which structures become keypoints. Finer is not always better, so measure it.
# - Model 1 averages all the descriptors of an image. Common cells rule that average, and rare ones
#   vanish in it. [Chapter 9](09_bag_of_features.ipynb) keeps them apart.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 8.1.** Run SIFT on `grey` with a `contrastThreshold` of 0.02, 0.06 and 0.18. How does
# the number of keypoints change? What would a pale stain do, if we did not stretch the images?

# %% tags=["solution"]
# Solution
tried = {}
for threshold in (0.02, 0.06, 0.18):
    other = cv2.SIFT_create(nOctaveLayers=2, contrastThreshold=threshold)
    tried[threshold] = len(other.detect(grey)), len(other.detect(grey // 3 + 170))
page.table(
    pd.DataFrame(tried, ["stretched", "a third of the contrast"]).T.rename_axis("threshold"),
    "thresholds",
    "The number of keypoints in one image.",
    split=(),
    formats={"threshold": "g"},
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# A higher threshold can only drop keypoints. Cutting the contrast to a third does about the same as
# tripling the threshold: compare each number on the right with the one below it on the left.
# Without the stretch, the keypoints would record the stain as well as the wood.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 8.2.** Turn `grey` by a quarter turn with `np.rot90`, and compute its mean descriptor.
# Is it nearer to the mean descriptor of the original than any other image is? Why?

# %% tags=["solution"]
# Solution
_, turned = detector.detectAndCompute(np.rot90(grey).copy(), None)
page.needs(turned is not None, "SIFT finds no keypoint in this image.")
page.say(
    "Turning moves the mean descriptor by {moved:.1f}. The nearest other image is {other:.1f} "
    "away.",
    moved=np.linalg.norm(turned.mean(axis=0) - X[row]),
    other=np.linalg.norm(np.delete(X, row, axis=0) - X[row], axis=1).min(),
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Each square is turned to its own main gradient before it is described, so turning the whole image
# changes little. What is left comes from the pixel grid: SIFT keeps every second pixel when it
# looks for larger spots, and after a turn those are different pixels.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 8.3.** Give Model 1 the standard deviation of the descriptors as well as their mean:
# 256 features. Score the SVM on them. What can the spread tell that the mean cannot?


# %% tags=["solution"]
# Solution
def mean_and_spread(found):
    descriptors = np.asarray(found, np.float32)
    if not len(descriptors):
        return np.zeros(256)
    return np.concatenate([descriptors.mean(axis=0), descriptors.std(axis=0)])


for held_out in splits[-1:]:
    page.say(
        "Under `{held_out}`, the mean alone scores {before.accuracy:.0%} ({before.interval:.0%}), "
        "and mean and spread together score {after.accuracy:.0%} ({after.interval:.0%}).",
        held_out=held_out,
        before=predict(means, classifiers["svm"], held_out, parameters),
        after=predict(keypoints.map(mean_and_spread), classifiers["svm"], held_out, parameters),
    )

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Wood with two very different kinds of cell can have the same mean as wood with one kind that lies
# between them. The spread tells those two apart. It still does not say which kinds there are, and a
# change that is small beside the intervals may be luck.
#
# </details>
