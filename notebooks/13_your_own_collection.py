# %% [markdown]
# # 13. Your own collection

# %% [markdown] tags=["objectives"]
# **You will learn**
#
# - what to write down about each image, and how a manifest holds it;
# - what the audit puts right by itself, and what it leaves for you to judge;
# - how to go from a folder of images to this book, computed on them;
# - how to run one notebook for several settings, and gather the runs into one figure.
#
# **Time:** 60 minutes.

# %% [markdown]
# Sooner or later the question is no longer whether a method works on some collection, but whether
# it works on yours. **How do you find out, in a way that a colleague can repeat?**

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
forest_size = None  # the number of decision trees in a forest
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import papermill
from nbformat.v4 import new_code_cell, new_notebook

from woodlib import Parameters
from woodlib.book.chapter import open_chapter
from woodlib.collection import check_collection, draft_manifest, load_collection
from woodlib.evaluation import evaluate, supported_splits
from woodlib.plots import theme
from woodlib.screening.marks import wood_box
from woodlib.screening.review import review
from woodlib.simulate import simulated_collection

page = open_chapter("13_your_own_collection", globals())
collection, parameters = page.collection, page.parameters

# %% [markdown]
# ## What must be known about an image?
#
# The pixels are the easy part. What decides which questions a collection can answer is what was
# written down beside them.
#
# | write down | without it |
# |---|---|
# | the species | there is nothing to learn. |
# | the tree, or the xylarium specimen | no tree can be held out, and every score is optimistic ([chapter 7](07_leave_k_trees_out.ipynb)). It cannot be recovered from the images later. |
# | the plane | an image is taken to be transverse. |
# | the µm a pixel | images at different magnifications cannot be brought to one scale ([chapter 8](08_sift_and_resolution.ipynb)). |
# | the family | errors cannot be weighed by the taxonomy ([chapter 6](06_taxonomy_and_cost.ipynb)). |
#
# Most laboratories keep much of this in the names of folders and files. A *pattern* says which part
# of a name means what.

# %% tags=["hide-input"]
parts = [
    ("Afzelia africana", "{species}", theme.BLUE),
    ("/", "/", "black"),
    ("Tw 0412", "{tree}", theme.RED),
    ("/", "/", "black"),
    ("transverse", "{plane}", theme.GREEN),
    ("_", "_", "black"),
    ("slide1", "{sample}", theme.PINK),
    (".jpg", "", "black"),
]
fig, ax = plt.subplots(figsize=(theme.WIDTH, 1.1))
start = 0
for written, field, colour in parts:
    style = {"ha": "center", "va": "center", "family": "monospace", "size": 13, "color": colour}
    ax.text(start + len(written) / 2, 1, written, **style)
    ax.text(start + len(written) / 2, 0, field, weight="bold", **style)
    start += len(written) + 0.6
ax.set(xlim=(0, start), ylim=(-0.5, 1.5), xticks=[], frame_on=False)
ax.set_yticks([1, 0], ["a path", "the pattern"])
ax.tick_params(length=0)
page.figure(
    fig, "pattern", "Each field of a pattern becomes a column of the manifest.", stamp=False
)

# %% [markdown]
# ## From a folder to a manifest
#
# To have something to practise on, we lay out a few **simulated** images as a laboratory might, in
# a temporary folder. This section uses them, whichever collection the rest of the book ran on.

# %% tags=["hide-input"]
scratch = TemporaryDirectory()
work = Path(scratch.name).resolve()
practice = simulated_collection(species=2, trees=2, samples=1, size=128)
for image in load_collection(practice).table.itertuples():
    file = work / "photos" / image.species / image.tree / f"{image.plane}_{image.sample}.jpg"
    file.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(image.path, file)


def show(message):
    """Print without the temporary folder's name."""
    print(str(message).replace(f"{work}{os.sep}", ""))


photos = sorted(work.glob("photos/*/*/*.jpg"))
for file in photos[:4]:
    show(file)
print("and", len(photos) - 4, "more")

# %% [markdown]
# The second level of folders could mean trees, or slides, or magnifications, and a wrong guess
# would give a wrong score. So woodlib does not guess. You give the pattern, and it drafts a
# *manifest*: a spreadsheet with one row an image.

# %%
manifest = work / "photos.csv"
pattern = "{species}/{tree}/{plane}_{sample}"
show(draft_manifest(work / "photos", pattern, manifest, um_per_px=2.94))
rows = pd.read_csv(manifest, dtype=str)
page.table(rows.head(4), "manifest", "The first rows of the practice manifest.")

# %% [markdown]
# From here on the manifest is the truth about the collection. Open it in a spreadsheet, mend what
# is wrong, and add what the names did not hold, such as the families.
#
# ## Check before you compute
#
# The audit reads every image, and says what the collection holds and what it can test. Read its
# counts against what you know: a misspelt name shows up as one species too many.

# %%
show(check_collection(manifest).as_text())

# %% [markdown]
# ## Would the audit notice?
#
# A classifier learns whatever tells the species apart, and it need not be wood. The way to learn
# how far you can trust a check is to plant faults and see which it finds. We take some more
# **simulated** sections, and plant four that real collections have.

# %%
sound = simulated_collection(species=4, trees=4, samples=2, size=192, planes="transverse")
sections = pd.read_csv(sound / "manifest.csv").head(24)  # three species of four trees
planted = sections[["species", "tree"]].assign(path=[f"{at}.png" for at in sections.index])
pictures = [cv2.imread(str(sound / path), cv2.IMREAD_GRAYSCALE) for path in sections["path"]]

pictures[2] = cv2.flip(pictures[0], 1)[8:, 8:]  # a mirrored, cropped copy, under another tree
cv2.rectangle(pictures[8], (12, 168), (80, 172), color=0, thickness=-1)  # a scale bar
pictures[12] = cv2.GaussianBlur(pictures[12], (0, 0), 2.5)  # out of focus
planted.loc[[18, 19], ["species", "tree"]] = planted["species"][0], "t9"  # a wrong label

for path, picture in zip(planted["path"], pictures, strict=True):
    cv2.imwrite(str(work / path), picture)
planted.to_csv(work / "planted.csv", index=False)

audited = load_collection(work / "planted.csv")
for problem in audited.problems:
    show(problem.message)

# %% [markdown]
# These repairs are made whenever a collection is loaded, by every command and every chapter.
# Two images of the same wood come from one tree, whatever their labels say, so their trees are
# held out together. And features are taken only from the box that holds nothing but wood.

# %% tags=["hide-input"]
shown = {0: "an image", 2: "its copy", 8: "a scale bar", 12: "out of focus", 18: "a wrong label"}
fig, axes = plt.subplots(1, len(shown), figsize=(theme.WIDTH, 2))
for ax, (at, title) in zip(axes, shown.items(), strict=True):
    down, across = wood_box(pictures[at])
    corner, size = (across.start, down.start), pictures[at][down, across].shape[::-1]
    ax.imshow(pictures[at], cmap="gray", vmin=0, vmax=255)
    ax.add_patch(plt.Rectangle(corner, *size, fill=False, color=theme.ORANGE, lw=3))
    ax.set_title(f"{at}.png\n{title}", size=10)
    ax.set_axis_off()
page.figure(fig, "planted", "The planted faults. Each frame holds what is used.", stamp=True)

# %% [markdown]
# A blurred image or an odd-looking tree may still be rightly labelled, so no program should
# remove it. `review` holds out each tree in turn, and lists what you should look at. A tree's
# *doubt* is its distance to its own species, divided by that to the nearest other one.

# %%
for finding in review(audited, Parameters(n_jobs=parameters.n_jobs)):
    show(finding.problem)

# %% [markdown]
# Look for the planted tree, `t9`. A sound tree may be listed too: close relatives look alike, and
# one wrong label distorts the species that it joins. So work from the top, and check again after
# each correction. `woodlib check DATA --page audit.html` shows these findings beside their
# pictures, and [the manual](../book/manual/audit.md) says what the audit cannot see.

# %% [markdown]
# ## From the manifest to your book
#
# In a terminal, the two steps above and the book itself are three commands:
#
# ```text
# woodlib manifest photos --pattern "{species}/{tree}/{plane}_{sample}" --um-per-px 2.94 --out photos.csv
# woodlib check photos.csv
# woodlib book photos.csv --out my-book
# ```
#
# Open `my-book/html/index.html`. Every figure and number is now computed from your images, and
# where they cannot support an experiment, the page says why. Beside the site lie the figures for
# print, the tables and predictions as CSV, and `build.json`, which records the parameters, the
# versions and a fingerprint of the data. Keep that file with whatever you publish.
#
# On a large collection, begin with `--chapters 1,7`. Change a
# [parameter](../book/manual/parameters.md) with `--set`: `--set folds=5` gives five folds.
# The manual describes [the other forms](../book/manual/collections.md) that a collection
# can take.
#
# ## Does a setting matter?
#
# We now return to the collection named at the top of this page. The LPQ window of
# [chapter 3](03_local_phase_quantization.ipynb) is 3 pixels wide by default. Would a wider one do
# better? You could edit a cell and run it again, but a week later nobody would know which number
# came from which setting.
#
# A *sweep* leaves a record. papermill copies a notebook, writes your values in after its cell of
# parameters, and runs the copy. Any chapter can be run like that. To keep it quick, we use a
# notebook of two cells, which scores one method and saves the scores.

# %%
inherited = ["seed", "family", "planes", "resolution", "crop", "folds", "k_trees", "augment"]
settings = {name: getattr(parameters, name) for name in inherited}
settings |= {"data": str(parameters.data), "forest_size": parameters.forest_size or 100}
defaults = "\n".join(f"{name} = None" for name in [*settings, "out", "n_jobs", "lpq_window"])

scoring = """
from woodlib.book.chapter import open_chapter
from woodlib.evaluation import evaluate, same_rows, score_table, usual_splits

page = open_chapter("sweep", globals())
splits = usual_splits(page.collection, page.parameters, "lpq-rf")[::-1]
results = same_rows([evaluate(page.collection, "lpq-rf", one, page.parameters) for one in splits])
page.table(score_table(dict(zip(splits, results)), "split").iloc[:, :4], "scores", "Scores.")
"""
cells = [new_code_cell(defaults, metadata={"tags": ["parameters"]}), new_code_cell(scoring)]
experiment = new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})

# %% [markdown]
# Each run gets a folder of its own, for its executed notebook and its table. Gathering the runs is
# then a matter of reading those tables. Here the folders are temporary; in a study of your own, put
# them where they will be kept.

# %%
splits = supported_splits(collection, parameters, "lpq-rf")
page.needs(len(splits) > 0, "The sweep needs two species with images of the plane that LPQ reads.")

runs = {}
for window in (3, 5, 7):
    folder = work / f"window-{window}"
    folder.mkdir(exist_ok=True)
    executed = papermill.execute_notebook(
        experiment,
        None,
        parameters=settings | {"lpq_window": window, "out": str(folder), "n_jobs": 1},
        kernel_name="python3",
        progress_bar=False,
        extra_arguments=["--log-level=CRITICAL"],
    )
    nbformat.write(executed, folder / "run.ipynb")
    runs[window] = pd.read_csv(folder / "tables" / "sweep" / "scores.csv", usecols=range(4))

sweep = pd.concat(runs, names=["window", None]).reset_index("window")

# %% tags=["hide-input"]
held_out = {
    "trees": f"unseen {page.groups}",
    "samples": "unseen samples (optimistic)",
    "tiles": "unseen tiles (very optimistic)",
}
page.table(
    sweep,
    "sweep",
    "Accuracy of `lpq-rf` with a forest size of {size}, and the ends of its 95% interval.",
    formats=".0%",
    size=settings["forest_size"],
)
fig, ax = plt.subplots(figsize=(theme.WIDTH, 3.2))
for name, rows in sweep.groupby("split"):
    colour = theme.SPLIT_COLOURS[name]
    ax.plot(rows["window"], rows["accuracy"], "o-", color=colour, label=held_out[name])
    ax.fill_between(rows["window"], rows["low"], rows["high"], color=colour, alpha=0.15, lw=0)
ax.set(xlabel="LPQ window (pixels)", ylabel="accuracy", xticks=list(runs), ylim=(0, 1.03))
ax.yaxis.set_major_formatter("{x:.0%}")
ax.legend()
page.figure(fig, "sweep", "Accuracy against the LPQ window. The bands are 95% intervals.")

# The strictest split that the collection supports comes first.
strictest = sweep[sweep["split"] == sweep["split"].iloc[0]].set_index("window")
best, worst = strictest["accuracy"].idxmax(), strictest["accuracy"].idxmin()
apart = strictest.loc[best, "low"] > strictest.loc[worst, "high"]
page.say(
    "On {unseen}, the scores run from {low:.0%} to {high:.0%}. "
    + (
        "The intervals of windows {best} and {worst} do not overlap: the window matters here."
        if apart
        else "The intervals of the highest and the lowest overlap, so this sweep alone names "
        "no winner."
    ),
    unseen=held_out[strictest["split"].iloc[0]],
    low=strictest["accuracy"].min(),
    high=strictest["accuracy"].max(),
    best=best,
    worst=worst,
)
if "trees" not in set(sweep["split"]):
    page.missing("No {group} can be held out, so these scores say nothing of new {groups}.")

# %% [markdown] tags=["note"]
# **A sweep learns from the test data.** If you pick the best of several settings by their held-out
# scores, the winner's score is a little too high: it was chosen partly for its luck. Report the
# whole sweep, or choose inside the training folds, as the tuned methods of
# [chapter 8](08_sift_and_resolution.ipynb) do.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - Write down the tree of every image when you take it. No software can recover it.
# - Only wood may earn a score. The audit joins copies and cuts marks; labels are yours to judge.
# - Draft a manifest, check it, then build the book. Mend the manifest, not the code.
# - Change settings through parameters, so that each result has a notebook that made it.
# - Read a difference between settings against its uncertainty, and report every setting you tried.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 13.1.** One picture is easily filed twice. Copy one of the practice photos into the
# folder of its species' other tree, as a second sample. Draft a manifest and check it. Why is this
# an error, and not merely untidy?

# %% tags=["solution"]
# Solution
shutil.copytree(work / "photos", work / "untidy", dirs_exist_ok=True)
species = min((work / "untidy").iterdir())
shutil.copyfile(species / "t1" / "transverse_s1.jpg", species / "t2" / "transverse_s2.jpg")
draft_manifest(work / "untidy", pattern, work / "untidy.csv")
for problem in check_collection(work / "untidy.csv").problems:
    show(problem)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# With one tree held out, the same pixels would lie in the training set and in the test set. The
# classifier would get them right from memory, and the score on unseen trees would rise for no
# reason. At least one of the two labels is also wrong, and only you can know which.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 13.2.** Keep the window at 3, and change only the `seed`. How far does the score move?
# Compare that with how far the window moved it. What follows for the sweep?

# %% tags=["solution"]
# Solution
fixed = parameters.but(**settings, lpq_window=3, n_jobs=1)
by_seed = pd.Series(
    evaluate(collection, "lpq-rf", sweep["split"].iloc[0], fixed.but(seed=number)).accuracy
    for number in range(3)
)
page.say(
    "Three seeds span **{seeds:.1f}** percentage points, and three windows **{windows:.1f}**.",
    seeds=100 * (by_seed.max() - by_seed.min()),
    windows=100 * (strictest["accuracy"].max() - strictest["accuracy"].min()),
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# The seed changes nothing about the wood or the method, so its span is noise. A setting that moves
# the score by no more than that has shown no effect. A larger span is still no proof: all the seeds
# share the same images, and another collection would move the score further. The intervals allow
# for that.
#
# </details>
