# %% [markdown]
# # 1. Wood and your collection

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - name the three planes of wood, and the four tissues of a hardwood;
# - tell a tree from a sample and from an image;
# - audit a collection, to see what it can and cannot test.
#
# **Time:** 30 minutes.

# %% tags=["parameters"]
# Parameters: None means the default. A relative path starts in this notebook's folder in
# JupyterLab, and in the current folder under papermill or `woodlib book`.
data = None  # a folder, manifest or .h5 file, as "my-wood"; None is simulated wood
out = None  # a folder to save the figures and tables in
n_jobs = None  # the number of workers; None uses every core
family = None  # keep only one family, as "Fagaceae"
planes = None  # some of "transverse,tangential,radial"
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
from dataclasses import replace
from pathlib import Path

import pandas as pd

from woodlib.book.chapter import open_chapter
from woodlib.collection import Report, congo_table
from woodlib.parameters import PLANES
from woodlib.plots.census import samples_by_tree
from woodlib.plots.diagrams import three_planes
from woodlib.plots.wood import Picture, gallery, labelled_tissues, picture_of
from woodlib.simulate import TISSUES, Traits, draw_section

page = open_chapter("01_wood_and_your_collection", globals())
collection = page.collection

# %% [markdown]
# A customs officer holds a plank. The invoice names a common timber, but is it a protected one?
# There are no leaves and no flowers to go by. A wood anatomist would cut a thin slice and look at
# its cells. It takes years to learn that skill, so this book asks whether a computer can help.
#
# A computer learns from a collection of images whose species are known. So the first question is:
# **what do those images show, and how much evidence do they hold?**
#
# ## Wood looks different in each of three planes
#
# Most cells of a trunk are long tubes that run up and down. Others form rays, which run from the
# centre to the bark. What you see depends on how you cut them.
#
# To show this, we draw a hardwood with woodlib's [simulator](../book/manual/simulator.md). It knows
# the tissue under every pixel. Its sizes are in micrometres (µm), or thousandths of a millimetre.

# %%
wood = Traits(vessel_diameter=120, ray_width=45, ray_height=300, parenchyma="aliform")

images, masks = {}, {}
for plane in PLANES:
    images[plane], masks[plane] = draw_section(wood, plane, size=450, resolution=2.0, seed=4)

# %% tags=["hide-input"]
page.figure(
    three_planes(images),
    "three-planes",
    "The **transverse** plane cuts across the trunk. The **radial** plane runs along the rays, "
    "through the centre. The **tangential** plane runs along a growth ring, and cuts the rays "
    "across. This wood is simulated. Compare Figure 1 of the first paper.",
    stamp=True,
)

# %% [markdown]
# ## A hardwood has four tissues
#
# | tissue | its job | transverse | tangential and radial |
# |---|---|---|---|
# | **vessels** | carry water | large round pores | wide open tubes |
# | **fibres** | give strength | many small cells with thick walls | long, narrow cells |
# | **rays** | store and carry food sideways | stripes towards the bark | spindles (tangential), or brick walls (radial) |
# | **axial parenchyma** | stores food | pale cells with thin walls | columns of short cells |
#
# The hollow of a cell is its **lumen**. In a stained section the walls take the colour, and the
# lumina stay bright. In a photograph of a solid surface, open lumina are dark. Softwoods, such as
# pine, have no vessels.

# %% tags=["hide-input"]
sections = {plane: (images[plane], masks[plane].tissue) for plane in PLANES}
page.figure(
    labelled_tissues(sections, TISSUES, um_per_px=2.0),
    "tissues",
    "The tissues of one simulated wood. Above: as a microscope shows a section stained with "
    "safranin. Below: each pixel in the colour of its tissue. Figure 1 of the first paper shows "
    "real sections.",
    stamp=True,
)

# %% [markdown] tags=["exercise"]
# **Question.** Two woods differ only in the height of their rays. In which planes can you tell
# them apart?

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# In the tangential and the radial plane. Height runs along the trunk, and a transverse section
# cuts across it. Most identification programs look at the transverse plane alone.
# [Chapter 4](04_one_plane_or_three.ipynb) measures what the other two add.
#
# </details>

# %% [markdown]
# ## Look at the collection before you compute
#
# Now we turn to the collection that this page runs on. `collection.table` has a row for each image.

# %%
table = collection.table
page.table(
    table[["species", "tree", "sample", "plane", "um_per_px", "name"]].head(4),
    "first-rows",
    "The first rows of the collection. A dash means that the value is unknown.",
    formats=".2f",
)

# %% [markdown]
# Species differ in the size, the number and the pattern of their cells. As you look at the
# pictures below, also look for differences that are not anatomy: colour, focus, light and marks.
# A computer cannot know which differences matter.

# %% tags=["hide-input"]
first_plane = collection.planes[0]
firsts = table[table["plane"] == first_plane].drop_duplicates("species")
shown = firsts.head(30)
pictures = [picture_of(collection, row.name, row.species, side=400) for row in shown.itertuples()]
page.figure(
    gallery(pictures, columns=4 if len(shown) <= 12 else 5, italic=True),
    "gallery",
    "One {plane} image of each species" + (", for the first {n}." if len(firsts) > 30 else "."),
    plane=first_plane,
    n=len(shown),
)

# %% [markdown]
# Species are grouped into **genera**, and genera into **families**. Close relatives often have
# very similar wood. They are the hard cases, for people and for programs.

# %% tags=["hide-input"]
largest_genus = collection.taxonomy["genus"].value_counts().idxmax()
relatives = table[table["genus"] == largest_genus]
cousins = relatives["species"].unique()[:5]
page.needs(len(cousins) > 1, "No genus has two species, so there are no relatives to compare.")
names = relatives.groupby(["plane", "species"])["name"].first()
pictures = {
    (plane, species): picture_of(collection, name, species * (plane == first_plane))
    for (plane, species), name in names.items()
    if species in cousins
}
grid = [pictures.get((plane, species)) for plane in collection.planes for species in cousins]
page.figure(
    gallery(grid, len(cousins), row_labels=collection.planes, italic=True),
    "relatives",
    "Close relatives: {n:#species} of {genus:species}, as in Figure 2 of the first paper. No genus "
    "in the collection has more species than this one.",
    n=len(cousins),
    genus=largest_genus,
)

# %% [markdown]
# ## Count trees, not images
#
# Three words keep their meaning throughout the book.
#
# - A **tree** is one individual, or one specimen in a wood collection.
# - A **sample** comes from one tree. It has one image of each plane that was photographed.
# - A **tile** is a part cut from an image.
#
# Samples of one tree share its genes and its soil. Often they were also cut and photographed on the
# same day. So a hundred samples of one tree say little about the next tree of that species. The
# tree is the unit that is independent.

# %%
summary = collection.summary()
page.table(
    summary.drop(columns="genus").rename(columns={"trees": page.groups}),
    "species",
    "What the collection holds, as in Table 1 of the first paper. The column of each plane counts its images.",
)

# %% tags=["hide-input"]
samples = table.drop_duplicates(["species", "tree", "sample"])
page.figure(
    samples_by_tree(samples),
    "samples",
    "The samples of each species. Each blue block is one {group}."
    if table["tree"].notna().any()
    else "The samples of each species. It is not known which of them share a {group}.",
)

# %% [markdown]
# Chapters 2 to 7 follow a study by [Rosa da Silva and colleagues](../book/references.md) on timbers
# of the Congo. We call it **the first paper**. Its collection stands beside ours below.

# %% tags=["hide-input"]
sizes = {
    name: {
        "species": len(of),
        "genera": of["genus"].nunique(),
        "families": of["family"].nunique() if of["family"].notna().all() else None,
        "samples": of["samples"].sum(),
        "fewest samples of a species": of["samples"].min(),
        "most samples of a species": of["samples"].max(),
    }
    for name, of in {"here": summary, "published": congo_table()}.items()
}
page.table(
    pd.DataFrame(sizes, dtype="Int64"),
    "sizes",
    "This collection, beside the published Table 1 of the first paper. We count Fabaceae as one "
    "family. The paper's text says 25, which fits counting its three subfamilies apart.",
)

# %% [markdown]
# ## The audit says what can be tested
#
# To test a method, we hide part of the collection, train on the rest, and check the answers on the
# hidden part. That needs something to spare. To test a species on an unseen tree, you need two
# trees of it. The audit, which is also the command `woodlib check`, works this out.

# %%
report = Report(collection)
for finding in report.tests + report.limits:
    page.say("{finding}", finding=finding.replace("unseen tree", f"unseen {page.group}"))

# %% tags=["hide-input"]
if collection.problems:
    found = [(Path(problem.path).name, problem.message) for problem in collection.problems]
    page.table(
        pd.DataFrame(found, columns=["file", "warning"]),
        "warnings",
        "Reading the collection gave {n:#warning}.",
        n=len(found),
    )
else:
    page.say("Reading the images and their labels gave no warning.")

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - Wood has three planes: transverse, tangential and radial. Each shows traits that the others hide.
# - A hardwood is made of vessels, fibres, rays and axial parenchyma.
# - An image records the preparation and the camera as well as the wood.
# - The tree is the independent unit. Write down which tree each image came from: nobody can work
#   that out later.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 1.1.** Draw the simulated wood again with rays of 700 µm in height:
# `replace(wood, ray_height=700)`. Put the two woods side by side in all three planes. Where do you
# see the change, and why there?

# %% tags=["solution"]
# Solution
tall = replace(wood, ray_height=700)
pictures = [
    Picture(draw_section(traits, plane, size=390, resolution=4.0, seed=3)[0], plane, 4.0)
    for traits in (wood, tall)
    for plane in PLANES
]
page.figure(
    gallery(pictures, 3, row_labels=["rays 300 µm high", "rays 700 µm high"]),
    "ray-height",
    "Two simulated woods that differ only in the height of their rays.",
    stamp=True,
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# The spindles grow longer in the tangential plane, and the brick walls grow taller in the radial
# plane. The transverse plane cuts each ray at one level, so it cannot show how far the ray goes on.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 1.2.** A colleague saves time and photographs only one sample of each species. Make that
# collection with `collection.subset(...)`, and audit it. What can still be tested? Would it help to
# cut each image into a hundred tiles?

# %% tags=["solution"]
# Solution
sample_number = table.groupby(["species", "tree", "sample"], dropna=False).ngroup()
first_sample = sample_number.groupby(table["species"]).transform("min")
small = collection.subset(sample_number == first_sample)
for finding in Report(small).tests:
    page.say("{finding}", finding=finding.replace("unseen tree", f"unseen {page.group}"))

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# No sample can be hidden, because its species would then be missing from training. Tiles give more
# rows, but they all come from the same piece of wood. A test on them shows that the program knows
# that piece again. It does not show that it knows the species.
#
# </details>

# %% [markdown]
# Next, [chapter 2](02_preparing_images.ipynb) prepares the images for measuring.
