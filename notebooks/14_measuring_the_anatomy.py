# %% [markdown]
# # 14. Measuring the anatomy

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - find the vessels of a cross section, with a threshold and a watershed;
# - turn them into an anatomist's characters, and check those against a known truth;
# - tell which characters hold from tree to tree, and what they are worth for naming wood.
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
resolution = None  # the µm per pixel to work at, as 2.94
crop = None  # margins to cut off, in pixels, as "80,0,0,0" for top, bottom, left, right
folds = None  # the number of folds of the samples and tiles splits
k_trees = None  # the trees of each species that are held out at a time
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import ndimage
from skimage import color, morphology, segmentation
from skimage.measure import label, regionprops_table

from woodlib import measure
from woodlib.anatomy import iawa_numbers
from woodlib.anatomy.features import NAMES
from woodlib.anatomy.outlines import outlined
from woodlib.book.chapter import open_chapter
from woodlib.book.methods_paragraph import record_methods
from woodlib.book.results import save_results, say_notes, say_splits
from woodlib.cache import remember
from woodlib.evaluation import differences, evaluate, predict, score_table, supported_splits
from woodlib.features.texture import PARTS
from woodlib.methods import METHODS
from woodlib.models.combined import Combined
from woodlib.models.discriminant import Discriminant
from woodlib.plots import theme
from woodlib.plots.scores import score_dots
from woodlib.plots.wood import Picture, gallery
from woodlib.simulate import PARTS as CELL_PARTS
from woodlib.simulate import TISSUES, Traits, draw_section, species_traits
from woodlib.simulate.slide import Slide

page = open_chapter("14_measuring_the_anatomy", globals())
collection, parameters = page.collection, page.parameters.but(planes="transverse")

# %% [markdown]
# Ask an anatomist why a plank is beech, and you will not hear of LPQ code 17. You will hear that its
# vessels are narrow and very many. Such reasons can be looked up in a book, and checked with a ruler.
#
# **Can a few such measurements name wood as well as hundreds of texture features?**
#
# ## From pixels to vessels
#
# We begin on a **simulated** section, whatever the rest of the page runs on, because there the truth
# is known. Light passes freely through an empty vessel, so its lumen is white. But so are the lumens
# of fibres. An **opening** wipes out every bright spot that a small disc does not fit into. Then a
# **threshold** keeps what is still nearly white.

# %%
PIXEL = 4  # µm
traits = Traits(vessel_diameter=100, vessel_density=20, vessel_grouping=1.8)  # try other wood
soft = Slide(blur=8)  # µm: a thick section, in which thin walls fade
rgb, mask = remember(draw_section, traits, size=400, resolution=PIXEL, slide=soft, seed=0)
image = color.rgb2gray(rgb)


def threshold(image):
    opened = morphology.opening(image, morphology.disk(3))
    ground, white = np.quantile(opened, [0.35, 0.995])
    return ndimage.binary_fill_holes(opened > white - 0.4 * (white - ground))


lumens = threshold(image)

# %% [markdown]
# Vessels often come in **multiples**, with only a thin wall between them. Where the threshold misses
# that wall, two vessels count as one. The shape still shows it, by a waist. So give each pixel its
# depth inside the lumen, and think of that as a landscape with a pit in each vessel. A **watershed**
# floods the pits, and draws a border where two floods meet.


# %%
def watershed(lumens):
    depth = ndimage.distance_transform_edt(lumens)
    pits = label(morphology.h_maxima(depth, 1))
    return segmentation.watershed(-depth, pits, mask=lumens)


labels = watershed(lumens)

# %% tags=["hide-input"]
steps = {"the section": rgb, "opened, and thresholded": 1.0 * lumens}
steps["parted by the watershed"] = color.label2rgb(labels)
page.figure(
    gallery([Picture(pixels, title, PIXEL) for title, pixels in steps.items()], 3),
    "steps",
    "From a simulated section to its vessels. The threshold finds {blobs:#patch}, and the watershed "
    "makes {parts} of them.",
    blobs=label(lumens).max(),
    parts=labels.max(),
    stamp=True,
)

# %% [markdown]
# ## From vessels to characters
#
# A vessel is nearly an ellipse, so we drop what is not. Here the rays run up and down, so a vessel's
# **tangential diameter** is its width. The edge of the picture needs care. It cuts wide vessels more
# often than narrow ones, so just leaving those out would make the wood seem finer than it is. Instead,
# each whole vessel counts for one over its chance of lying whole in the field.


# %%
def characters(labels, ovals_only=True):
    wanted = ["area", "bbox", "axis_major_length", "axis_minor_length", "eccentricity"]
    found = pd.DataFrame(regionprops_table(segmentation.clear_border(labels), properties=wanted))
    ellipse = np.pi / 4 * found["axis_major_length"] * found["axis_minor_length"]
    oval = (found["area"] > 0.9 * ellipse) & (found["eccentricity"] < 0.93)
    found = found[(found["area"] > 4) & (oval | (not ovals_only))]

    high, wide = found["bbox-2"] - found["bbox-0"], found["bbox-3"] - found["bbox-1"]
    weight = labels.size / ((labels.shape[0] - high) * (labels.shape[1] - wide))
    return {
        "vessel_diameter": PIXEL * (weight @ wide) / weight.sum(),  # µm
        "vessel_density": weight.sum() / (labels.size * (PIXEL / 1000) ** 2),  # per mm²
    }


ours = characters(labels)
page.say(
    "The vessels are **{vessel_diameter:.0f} µm** wide on average, and there are "
    "**{vessel_density:.0f}** in a mm². Those are the IAWA features {numbers}.",
    numbers=iawa_numbers(**ours),
    **ours,
)

# %% [markdown]
# The International Association of Wood Anatomists, IAWA, numbers its characters, so that a wood can be
# looked up in any language.
#
# | character | features |
# |---|---|
# | porosity | 3 ring-porous, 4 semi-ring-porous, 5 diffuse-porous |
# | grouping | 9 at least 90% solitary, 10 radial multiples of four or more |
# | tangential diameter, in µm | 40 up to 50, 41 up to 100, 42 up to 200, 43 more |
# | vessels in a mm² | 46 up to 5, 47 up to 20, 48 up to 40, 49 up to 100, 50 more |
# | rays in a mm | 114 up to 4, 115 up to 12, 116 more |
#
# ## Is it true?
#
# woodlib's [`measure`](../book/manual/anatomy.md) takes the same steps, with more care for uneven light,
# tyloses and oil cells. It finds the rays too. We check both against the simulator's masks.


# %%
def truth(mask):
    lumens = (mask.tissue == TISSUES.index("vessel")) & (mask.part == CELL_PARTS.index("lumen"))
    rays = mask.tissue == TISSUES.index("ray")
    crossed = (rays[:, 1:] & ~rays[:, :-1]).sum(axis=1).mean()
    vessels = characters(label(lumens, connectivity=1), ovals_only=False)
    return vessels | {"rays_per_mm": crossed / (rays.shape[1] * PIXEL / 1000)}


checks = {}
for number in range(0, 16, 2):  # one species of each of eight genera
    wood = species_traits(number, parameters.seed)
    section, its_mask = remember(draw_section, wood, size=400, resolution=PIXEL, seed=number)
    grey = color.rgb2gray(section)
    checks[number, "truth"] = truth(its_mask)
    checks[number, "our cells"] = characters(watershed(threshold(grey)))
    checks[number, "measure"] = measure(grey, PIXEL).as_dict()

# %% tags=["hide-input"]
titles = {
    "vessel_diameter": "diameter (µm)",
    "vessel_density": "vessels per mm²",
    "rays_per_mm": "rays per mm",
}
checked = pd.DataFrame(checks).T[list(titles)].astype(float).swaplevel()
true = checked.loc["truth"]
fig, axes = plt.subplots(1, 3, figsize=(theme.WIDTH, 2.9))
for ax, (name, title) in zip(axes, titles.items(), strict=True):
    top = 1.1 * checked[name].max()
    ax.plot([0, top], [0, top], color=theme.GREY, linestyle=":")
    ax.plot(true[name], checked.loc["our cells", name], "s", color=theme.ORANGE, label="our cells")
    ax.plot(true[name], checked.loc["measure", name], "o", color=theme.BLUE, ms=4, label="measure")
    ax.set(title=title, xlabel="true", xlim=(0, top), ylim=(0, top), aspect="equal")
axes[0].set_ylabel("measured")
axes[0].legend()
page.figure(
    fig,
    "truth",
    "Measured against true, for {n} simulated species. A perfect measurement lies on the dotted line.",
    n=len(true),
    stamp=True,
)
errors = {who: (checked.loc[who] / true - 1).abs().median() for who in ("our cells", "measure")}
page.table(
    pd.DataFrame(errors).rename(titles).rename_axis("character"),
    "errors",
    "Simulated wood: the median error. Our cells find no rays.",
    stamp=True,
    formats=".0%",
)

# %% [markdown]
# Real wood has no masks. There, the only check is to look at the outlines.
#
# ## Which characters hold from tree to tree?
#
# We now measure the collection named at the top of this page. The method `anatomy` takes a few dozen
# numbers from each image: the sizes of the vessels, their groups, their pattern, and the tissue round them.

# %%
strictest = supported_splits(collection, page.parameters)[0]
measured = METHODS["anatomy"].features(collection, parameters.under(strictest))
table = pd.DataFrame(measured.X, columns=NAMES).join(measured.rows[["species", "tree"]])
table = table.dropna(subset="density")

# %% tags=["hide-input"]
examples = table.drop_duplicates("species").head(8)["species"]
pictures = []
for row, name in examples.items():
    tile, scale = measured.tile(row), measured.resolution["transverse"]
    drawn = outlined(color.gray2rgb((255 * tile).astype("u1")), measure(tile, scale))
    pictures.append(Picture(drawn, name, scale * len(tile) / len(drawn)))
page.figure(
    gallery(pictures, 4, italic=True),
    "outlines",
    "What `measure` finds in one image of each of {n:#species}: vessels in blue, or in orange if the "
    "edge cuts them, and rays in green. It could measure {some} of the {every:#image}.",
    n=len(pictures),
    some=len(table),
    every=len(measured.rows),
)

# %% [markdown]
# A character is of use if it differs between species, and not between the trees of one. We can split
# its variance in three: between species, between the trees of a species, and within a tree.

# %%
page.needs("trees")
several = table[table.groupby("species")["tree"].transform("nunique") > 1]
page.needs(several["species"].nunique() > 1, "Too few of its images could be measured.")

by_tree = several.groupby(["species", "tree"])
tree_means = by_tree.mean().groupby("species")
# A mean carries a share of the variance below it, which is taken off.
within = by_tree.var().mean().fillna(0)
between_trees = tree_means.var().mean() - within * (1 / by_tree.size()).mean()
between_species = tree_means.mean().var() - tree_means.var().mean() * (1 / tree_means.size()).mean()

variances = pd.concat([between_species, between_trees, within], axis=1).clip(lower=0)
shares = variances.div(variances.sum(axis=1), axis=0).dropna().sort_values(0)

# %% tags=["hide-input"]
shares.columns = ["between species", f"between {page.groups}", f"within a {page.group}"]
fig, ax = plt.subplots(figsize=(theme.WIDTH, 1 + 0.17 * len(shares)))
colours = [theme.BLUE, theme.ORANGE, "#cccccc"]
shares.plot.barh(stacked=True, width=0.85, color=colours, legend=False, ax=ax)
ax.set(xlim=(0, 1), xlabel="share of the variance")
ax.xaxis.set_major_formatter("{x:.0%}")
fig.legend(loc="outside upper center", ncols=3)
page.figure(
    fig,
    "variances",
    "Where each measurement varies, in the {n:#species} with several measured {groups}. With so few "
    "{groups}, the shares are rough.",
    n=several["species"].nunique(),
)
page.say(
    "The measurements that tell most of the species are: {best}. Those that differ most between the "
    "{groups} of a species are: {worst}.",
    best=shares.iloc[:, 0].nlargest(3).index,
    worst=shares.iloc[:, 1].nlargest(3).index,
)

# %% [markdown]
# ## A few measurements, or hundreds of features?
#
# We give the measurements to the same kind of model as the texture of
# [chapter 11](11_doing_better_on_unseen_trees.ipynb). Each model gives a distance to every species, so
# the two are easily joined: add the distances. That is `combined`, woodlib's default method. In a
# small field it gives the measurements less than their `weight`.

# %%
by_anatomy = Discriminant(shrinkage=0.3)  # try another shrinkage
by_texture = Discriminant(shrinkage=0.1, parts=PARTS)
both = Combined(by_texture, by_anatomy, weight=0.5)

results = {"anatomy": predict(measured, by_anatomy, strictest, parameters)}
for name, model in {"texture": by_texture, "combined": both}.items():
    results[name] = evaluate(collection, METHODS[name].using(model), strictest, parameters)

# %% tags=["hide-input"]
scores = score_table(results, "method")
say_splits(page, [strictest], ["transverse"], measured.augment)
save_results(page, results, "methods", "method")
record_methods(page, results.values(), "texture", "anatomy")
page.figure(
    score_dots(scores, "method", chance=1 / len(set(measured.y))),
    "scores",
    "Accuracy under the {split} split, with 95% intervals: {few} measurements, {many} features of "
    "texture, and both.",
    split=strictest,
    few=len(NAMES),
    many=sum(length for length, _ in PARTS),
)
gains = differences({name: (results[name], results["texture"]) for name in ("anatomy", "combined")})
page.table(
    gains.rename_axis("method"),
    "gains",
    "How far each scores above `texture`, in percentage points.",
    formats="+.1f",
)
for name, subject in {"anatomy": "The measurements alone", "combined": "Both together"}.items():
    low, high = gains.loc[name, "95% interval"]
    verdict = "beat" if low > 0 else "lose to" if high < 0 else "cannot be told apart from"
    page.say("{subject} **{verdict}** the texture here.", subject=subject, verdict=verdict)
say_notes(page, [results["anatomy"]])

# %% [markdown] tags=["note"]
# **Measurements need a wide field.** A square millimetre may hold only a handful of vessels, and less
# than one growth ring. Texture needs far less wood. The manual gives
# [the scores on real micrographs](../book/manual/identifier.md#on-real-wood), which are 2.7 mm wide.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - A threshold finds lumens, a watershed parts them, and their shapes say which are vessels.
# - Leaving out what the edge cuts is a bias. Weigh it back in.
# - Look at the outlines before you believe a number.
# - A measurement in µm can be checked by a person, and does not depend on the model.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 14.1.** Leave out the watershed: take `label(lumens)` for the vessels. What happens to the
# density, and why?

# %% tags=["solution"]
# Solution
page.say(
    "The density is {without:.0f} in a mm² without the watershed, and {parted:.0f} with it. The truth "
    "is {true:.0f}.",
    without=characters(label(lumens))["vessel_density"],
    parted=ours["vessel_density"],
    true=truth(mask)["vessel_density"],
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# A multiple that is not parted counts as one vessel at best. If it has a waist, it is no ellipse and is
# dropped altogether.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 14.2.** Tell `measure` that a pixel of `image` is 1.5 times as large as it is. Predict its
# diameter and its density first. What would such a slip do to an identification?

# %% tags=["solution"]
# Solution
told = {f"{scale:g} µm/px": measure(image, scale).as_dict() for scale in (PIXEL, 1.5 * PIXEL)}
page.table(
    pd.DataFrame(told).T[list(titles)].astype(float).rename(columns=titles).rename_axis("scale"),
    "wrong-scale",
    "One simulated section, at its true scale and at a wrong one.",
    stamp=True,
    formats=".1f",
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Diameters grow about 1.5 times, and the density falls about 2.25 times, since it is per area. That is
# the anatomy of another species. So the identifier of
# [chapter 12](12_identifying_with_confidence.ipynb) also tries odd vessels at other scales, and says so
# if one suits them better.
#
# </details>
