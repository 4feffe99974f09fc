# %% [markdown]
# # 2. Preparing images

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - treat an image as a table of numbers;
# - even out brightness and contrast with a stretch, and see what it cannot even out;
# - cut images into tiles, in the four ways of the first paper.
#
# **Time:** 25 minutes.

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
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
import numpy as np
import pandas as pd

from woodlib.book.chapter import open_chapter
from woodlib.book.examples import grey_examples
from woodlib.images import GRIDS, stretch, tiles
from woodlib.plots.texture import grey_levels, tilings
from woodlib.plots.wood import Picture, gallery, picture_of

page = open_chapter("02_preparing_images", globals())
collection, parameters = page.collection, page.parameters

# %% [markdown]
# Photograph one piece of wood twice, with the lamp turned down the second time. Every number in the
# file changes, but the wood is the same. A program that compares the numbers would see two woods.
#
# **What can we take out of an image, without taking out the wood?**
#
# ## Colour goes first
#
# Colour depends on the stain, the age of the surface and the lamp. The anatomy is in the pattern of
# light and dark. So we turn each image to grey. It is then a table with one number for each pixel,
# from 0 for black to 1 for white.

# %%
[example] = grey_examples(collection, parameters)
grey = example.pixels
grey[:4, :6].round(2)  # the top left corner: 4 rows and 6 columns

# %% tags=["hide-input"]
name = collection.table.query("plane == @collection.planes[0]")["name"].iloc[0]
page.figure(
    gallery([picture_of(collection, name, "as in the file"), example._replace(title="grey")], 2),
    "grey",
    "An image of {species:species}, as it was saved and as we use it: {width} × {height} pixels.",
    species=example.title,
    width=grey.shape[1],
    height=grey.shape[0],
)
if example.um_per_px:
    page.say("We work on it at **{size:.2f} µm** per pixel.", size=example.um_per_px)
else:
    page.missing(
        "It does not give the size of a pixel, so there are no scale bars, and we must trust that "
        "all images have the same magnification."
    )

# %% [markdown] tags=["note"]
# **Two things can give a species away.** If one species was photographed at a higher magnification,
# a program can learn that. So woodlib reduces all images of a plane to one `resolution`, where it
# knows the size of their pixels. A label or a scale bar in the picture can do the same harm. woodlib cuts
# off those that [its audit](../book/manual/audit.md) finds, and the parameter `crop` cuts what you say.

# %% [markdown]
# ## A stretch evens out the lamp
#
# A **histogram** counts how many pixels have each grey level. A dim image has all its pixels in a
# narrow range. A **stretch** pulls that range apart, until it runs from black to white.

# %%
dim = 0.1 + 0.4 * grey  # the same wood, under a weak lamp

# %% tags=["hide-input"]
versions = {
    "original": grey,
    "dim": dim,
    "original, stretched": stretch(grey),
    "dim, stretched": stretch(dim),
}
page.figure(
    grey_levels([Picture(pixels, title) for title, pixels in versions.items()]),
    "stretch",
    "Two exposures of one image, and their histograms, before and after the stretch.",
)

# %% [markdown]
# One speck of dust can be black, and one hole can be white. So we do not stretch between the darkest
# and the brightest pixel. We find the level $a$ with 1% of the pixels below it, and the level $b$
# with 1% above it. Each grey level $x$ then becomes
#
# $$x' = \frac{x - a}{b - a}.$$
#
# The few pixels that fall outside 0 to 1 are set to black or white. They are **saturated**.

# %%
a, b = np.percentile(grey, [1, 99])
by_hand = np.clip((grey - a) / max(b - a, 1e-6), 0, 1)

stretched = stretch(grey)  # woodlib's version of those two lines
page.say(
    "Here *a* is {a:.2f} and *b* is {b:.2f}. Our two lines and `stretch` differ by at most "
    "{error:.4f}. The original and the dim image differ by **{before:.3f}** on average. "
    "After the stretch they differ by **{after:.3f}**.",
    a=a,
    b=b,
    error=abs(by_hand - stretched).max(),
    before=abs(grey - dim).mean(),
    after=abs(stretched - stretch(dim)).mean(),
)

# %% [markdown]
# ## Tiles make more rows from the same wood
#
# The first paper had about ten samples of each species, which is little to learn from. To get more
# examples, it cut each stretched image into **tiles**. Making more examples from the ones you have
# is called **augmentation**. The paper tried four data sets:
#
# - **whole** images;
# - **halves**;
# - **quarters**;
# - **OGRN**: quarters, of which one stays **O**riginal, one is blurred with a **G**aussian of
#   σ = 1 pixel, one is **R**otated by 90°, and one gets black and white **N**oise on 5% of its pixels.

# %%
cuts = {tiling: tiles(stretched, tiling, parameters.seed) for tiling in GRIDS}
[tile.shape for tile in cuts["quarters"]]  # rows and columns of each quarter

# %% tags=["hide-input"]
page.figure(
    tilings(cuts, example.um_per_px),
    "tilings",
    "The four data sets of the first paper (its Figure 3), made from one image of {species:species}.",
    species=example.title,
)

# %% [markdown]
# All planes of a sample are cut alike, and their tiles pair up by position. Each position becomes
# one **row** of the data that a program learns from. See what grows, and what does not.

# %%
summary = collection.summary()
counts = pd.DataFrame({"tiles of an image": {tiling: len(cut) for tiling, cut in cuts.items()}})
counts["rows"] = counts["tiles of an image"] * summary["samples"].sum()
counts["samples"] = summary["samples"].sum()
counts[page.groups] = summary["trees"].sum(skipna=False)
page.table(counts.rename_axis("tiling"), "rows", "Tiling multiplies the rows. It adds no wood.")

# %% [markdown] tags=["exercise"]
# **Question.** A program trains on three quarters of an image, and then names the species of the
# fourth. Is that a fair test?

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# No. The four quarters share a tree, a surface, a lamp and a focus. The program may know the image
# again without knowing the species. This is called a **leak**.
# [Chapter 4](04_one_plane_or_three.ipynb) measures it.
#
# </details>

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - The order is: grey, crop, one resolution, stretch, tiles.
# - The stretch evens out brightness and contrast. It uses one image at a time, so it learns nothing
#   from the test images.
# - Tiles give more rows, each with less wood in it. They give no new trees.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 2.1.** Saturate 10% and then 30% at each end: `stretch(grey, saturation=0.1)`. The image
# looks crisper. What has been lost?

# %% tags=["solution"]
# Solution
harder = [Picture(stretch(grey, share), f"{share:.0%} at each end") for share in (0.01, 0.1, 0.3)]
page.figure(grey_levels(harder), "saturation", "One image, stretched ever harder.")

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# The bars at 0 and 1 grow. All the pixels in such a bar now have the same value, so any detail among
# them is gone for good. That happens first in the darkest and the brightest tissue.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 2.2.** The stretch undid a weak lamp. Does it also undo a lamp that lights one side more
# than the other? Does it undo poor focus? Spoil `grey` in both ways, stretch it, and compare with
# `stretched`. You can blur with `skimage.filters.gaussian`.

# %% tags=["solution"]
# Solution
from skimage.filters import gaussian

faults = {
    "weak lamp": dim,
    "uneven lamp": grey * np.linspace(0.4, 1, grey.shape[1]),
    "poor focus": gaussian(grey, sigma=2),
}
left_over = [
    Picture(stretch(image), f"{fault}: {abs(stretch(image) - stretched).mean():.3f}")
    for fault, image in faults.items()
]
page.figure(
    gallery(left_over, 3),
    "faults",
    "Three faults after the stretch, each with the mean difference that is left.",
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# It undoes neither. A stretch treats all pixels alike, wherever they are, so it can only undo a fault
# that does the same. Uneven light and poor focus stay in the image.
#
# </details>

# %% [markdown]
# Next, [chapter 3](03_local_phase_quantization.ipynb) looks for a description of texture that such
# faults disturb less.
