# %% [markdown]
# # 10. What the forest looks at

# %% [markdown] tags=["objectives"]
# **You will learn**
#
# - how a random forest tests itself, and how large it needs to be;
# - how to rank codewords by importance and by rarity, and find them on the wood;
# - how to name them in anatomical terms, and how far such a ranking can be trusted.
#
# **Time:** 60 minutes.

# %% [markdown]
# An anatomist who names a wood can say why. The SVM of [chapter 9](09_bag_of_features.ipynb) cannot.
# But each of its features is a codeword, and each codeword is a set of places on the wood. A random
# forest can tell us which codewords it used most. So we can ask: **which structures does the
# computer use to tell species apart?**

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
codeword_labels = None  # the CSV file in which you named codewords

# %%
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import pairwise_distances_argmin

from woodlib import BagOfFeatures
from woodlib.book import anatomy, label_sheet
from woodlib.book.chapter import open_chapter
from woodlib.book.published import published
from woodlib.book.results import say_splits
from woodlib.cache import remember
from woodlib.evaluation import make_folds, mean_interval, usual_splits
from woodlib.features.papers import sift_keypoints
from woodlib.features.patches import codeword_patches
from woodlib.models.forest import NO_VOTE, VoteForest, accuracy_by_forest_size
from woodlib.plots import codewords as draw
from woodlib.plots.keypoints import keypoints_on_wood, middle, named_parts
from woodlib.plots.wood import Picture
from woodlib.simulate import PARTS, TISSUES, Traits, draw_section

page = open_chapter("10_what_the_forest_looks_at", globals())
collection = page.collection

# The paper uses one plane, and tests one image in five.
parameters = page.parameters.but(planes=collection.planes[0], folds=page.parameters.folds or 5)
splits = usual_splits(collection, parameters, "bof-svm")  # the paper's, and then the honest one
parameters = parameters.under(splits[0])
say_splits(page, splits, parameters.planes, parameters.augment)

# %% tags=["hide-input"]
page.needs("trees", "So every score on this page is optimistic.")

# %% [markdown]
# ## Model 3: a forest on the counts
#
# Each fold has a codebook of its own, and we want to get to know one. So this chapter, like the
# paper, uses **one hold-out**: the first fold. Model 3 is a codebook and a forest, and all that follows
# comes from these two lines.

# %%
codebook = BagOfFeatures(parameters.codebook_size or 500, random_state=parameters.seed)
classifier = VoteForest(parameters.forest_size or 750, "sqrt", random_state=parameters.seed)

# %% [markdown]
# A decision tree asks questions such as "are there more than 12 keypoints of codeword 82?". A forest
# is many decision trees that vote. Two kinds of chance make them differ:
#
# - each learns from its own random draw of the training images, in which some come up twice and
#   about a third not at all;
# - for each question, it may choose among only a few random codewords: `max_features` of them.
#
# `VoteForest` keeps every single vote. The first 50 decision trees of a large forest are themselves a
# forest of size 50. So we grow each forest once, and read off the score at every smaller size.
# `remember` keeps a slow result on disk.

# %%
keypoints = sift_keypoints(collection, parameters)
y, k = keypoints.y, codebook.codebook_size
every_fold = {name: make_folds(keypoints.rows, name, parameters) for name in splits}
train, test = every_fold[splits[0]][0]


def learn(rows=train, **changes):
    """A codebook learned from these rows alone, and the counts of every image."""
    learned = remember(clone(codebook).set_params(**changes).fit, keypoints.X[rows])
    return learned, remember(learned.transform, keypoints.X)


def grow(counts, rows=train, **changes):
    """A forest that has learned from these rows of the counts."""
    return remember(clone(classifier).set_params(**changes).fit, counts[rows], y[rows])


bag, histograms = learn()
forest = grow(histograms)

# %% tags=["hide-input"]
page.splits = splits[:1]  # what is saved below rests on the first fold of this split
asked, limits, _ = forest.nodes_[0]
page.say(
    "The forest learned from {n:#histogram} of {k} codewords."
    + " Its first decision tree begins by asking: are there more than {limit:.1f} keypoints of "
    "codeword {word}?" * (len(asked) > 1),
    n=len(train),
    k=k,
    limit=limits[0],
    word=asked[0],
)

# %% [markdown]
# ## The forest tests itself
#
# The images that a decision tree did not draw are **out of its bag**. It can be tested on them.

# %% tags=["hide-input"]
left_out = forest.oob_votes_ != NO_VOTE
page.figure(
    draw.out_of_bag(left_out[:40, :10]),
    "out_of_bag",
    "A corner of our forest. Each image is judged only by the decision trees that are blue in its "
    "column. In the whole forest, {share:.0%} of the squares are blue.",
    share=left_out.mean(),
)

# %% [markdown]
# The share of training images that lose this vote is the **out-of-bag error**. It needs no test
# set, so the paper uses it to choose `max_features`. Of $k$ codewords, each question may choose
# among all $k$, among $\sqrt{k}$, or among $\log_2 k$.

# %%
truth = np.searchsorted(forest.classes_, y)  # each species as a number
errors = {}
for name, tried in {"all": None, "sqrt": "sqrt", "log2": "log2"}.items():
    votes = grow(histograms, max_features=tried).oob_votes_
    errors[name] = 1 - accuracy_by_forest_size(votes, truth[train])
errors = pd.DataFrame(errors, index=np.arange(forest.forest_size) + 1)

# %% tags=["hide-input"]
page.figure(
    draw.forest_curves(errors, "out-of-bag error"),
    "oob_error",
    "Out-of-bag error against forest size, for three values of `max_features`, as in the paper's "
    "Figure 5.",
)
page.say(
    "At forest size {size}, the error is {last.sqrt:.1%} with sqrt, {last.log2:.1%} with log2 and "
    "{every:.1%} with all the codewords. One mistake is worth {step:.1%}. In the paper, sqrt ended "
    "lowest and all highest. We go on with {ours}.",
    size=forest.forest_size,
    last=errors.iloc[-1],
    every=errors["all"].iloc[-1],
    step=1 / len(train),
    ours=str(classifier.max_features),
)

# %% [markdown]
# Why might less choice help? If every decision tree may pick the best codeword, they all pick much
# the same ones and make the same mistakes. A vote helps only when the voters differ.
#
# Now try the forest on test images. One hold-out may be easy or hard by luck, so here every fold
# gets a codebook and a forest of its own. We pool their votes on the images that each split tests.

# %%
tested = [np.concatenate([check for _, check in cv]) for cv in every_fold.values()]
common = np.intersect1d(tested[0], tested[-1])

curves, guesses = {}, {}
for held_out, cv in every_fold.items():
    votes, named = np.zeros((len(y), forest.forest_size), int), y.copy()
    for known, check in cv:
        _, counts = learn(known)
        model = grow(counts, known)
        votes[check], named[check] = model.votes(counts[check]), model.predict(counts[check])
    curves[held_out] = accuracy_by_forest_size(votes[common], truth[common])
    guesses[held_out] = keypoints.rows.assign(predicted=named).iloc[common]

# %% tags=["hide-input"]
page.figure(
    draw.forest_curves(pd.DataFrame(curves, errors.index), "accuracy"),
    "forest_size",
    "Accuracy against forest size, as in the paper's Figure 6, over all folds and on the same "
    "{n:#row}. The legend says what is held out.",
    n=len(common),
    split=splits,
)
page.predictions(pd.concat(guesses, names=["split"]).droplevel(-1), "model_3")
for held_out, curve in curves.items():
    page.say(
        "Under `{held_out}`, the whole forest scores **{score:.0%}**.",
        held_out=held_out,
        score=curve[-1],
    )
page.say(
    "The paper published {row.accuracy:.1%} at forest size {row.forest_size:.0f}, by image. From "
    "here on we use the first fold again, whose forest scores {first:.0%} on its {n:#test row}.",
    row=published("hwang", 1).loc["bof-rf"],
    first=forest.score(histograms[test], y[test]),
    n=len(test),
)
for note in keypoints.notes:
    page.say("**Note.** {note}", note=note)

# %% [markdown] tags=["note"]
# **Out of bag is not out of tree.** A decision tree that never saw an image may well have seen
# others from the same tree. So the out-of-bag error has the same leak as a split by image.

# %% [markdown]
# ## Two ways to rank the codewords
#
# A good question sorts a mixed heap of images into two purer heaps. A codeword's **importance** is
# its share of all the sorting that the forest did. The importances add up to 1.
#
# A codeword's **inverse document frequency** (IDF) says how rare it is. The idea comes from
# searching text, where "the" tells you nothing about a page and "tylosis" a great deal. If $df_j$
# of $N$ images hold codeword $j$ at least once, then
#
# $$\mathrm{IDF}_j = \ln \frac{N + 1}{df_j + 1} .$$
#
# It is 0 for a codeword that is in every image. IDF needs no forest, and no species names.

# %%
N = len(train)
df = (histograms[train] > 0).sum(axis=0)
words = pd.DataFrame({"importance": forest.feature_importances_, "idf": np.log((N + 1) / (df + 1))})

important = words.nlargest(20, "importance").index
rare = words.nlargest(20, "idf").index

# %% tags=["hide-input"]
page.figure(
    draw.importance_against_idf(words, important, rare),
    "importance_and_idf",
    "Importance against IDF, with a dot for each of the {k} codewords. IDF is the paper's "
    "Equation 1, with the {n} training images as N.",
    k=k,
    n=N,
)
theirs = {"importance": published("hwang", 2), "idf": published("hwang", 3)}
page.say(
    "The {top} most important codewords do {share:.0%} of the sorting, where an equal share would "
    "be {equal:.0%}. Codewords on both top lists: {both} here, and {paper} in the paper. Codewords "
    "with an IDF of 0: {everywhere}.",
    top=len(important),
    share=words.loc[important, "importance"].sum(),
    equal=len(important) / k,
    both=len(important.intersection(rare)),
    paper=theirs["importance"]["codeword"].isin(theirs["idf"]["codeword"]).sum(),
    everywhere=(df == N).sum(),
)
if tied := (words["idf"].drop(rare) == words.loc[rare, "idf"].min()).sum():
    page.say(
        "The list of the rarest ends in a tie, which leaves out {n} more that could be on it.",
        n=tied,
    )

# %% [markdown]
# The two rankings measure different things. A codeword can be in every image and still be
# important, if some species have far more of it than others. A rare one may mark a species, or
# only a speck of dust.
#
# ## Find a codeword on the wood
#
# Take the most important codeword. Change the first line to look at any other.

# %%
word = important[0]

amounts = pd.Series(histograms[:, word])
richest = amounts.groupby(y).idxmax()  # for each species, its image with most of this codeword
views = []
for row in sorted(richest, key=amounts.get, reverse=True)[:2]:
    found = keypoints.X[row].load()
    picture = Picture(keypoints.tile(row), y[row], keypoints.resolution[keypoints.planes[0]])
    views.append((picture, found.places[bag.codewords(found) == word]))

patches = codeword_patches(keypoints, bag, histograms, [word], count=12, seed=parameters.seed)

# %% tags=["hide-input"]
page.figure(
    keypoints_on_wood([middle(*view, 450) for view in views], span=4, italic=True),
    "codeword_on_wood",
    "Codeword {word} where it is most common, one image a species. The circles are four times "
    "as wide as the spots. Of a large image, only the middle is shown.",
    word=word,
)
page.figure(
    draw.patch_rows({f"codeword {word}": patches[word]}, columns=1),
    "codeword_patches",
    "Patches of codeword {word}, drawn at random from the whole collection. Each is turned to its "
    "keypoint's direction, and has the keypoint in its centre.",
    word=word,
)
page.figure(
    draw.counts_by_species(amounts, pd.Series(y)),
    "codeword_by_species",
    "How often codeword {word} occurs. A dot is one image, and a bar is the mean of a species. "
    "A useful codeword differs more between species than within them.",
    word=word,
)

# %% [markdown]
# ## Name the codewords
#
# The authors looked at each top codeword on the wood, and named it in two parts. The first says
# what the spot is: a cell corner (CC) or a cell lumen (CL). The second names the tissues at that
# spot, or is *general* if it turns up in many. So CC-V&R is a corner where a vessel meets a ray.
# These names suit images that are fine enough to show single cells.

# %% tags=["hide-input"]
pixels, mask = remember(draw_section, Traits(), size=(640, 520), resolution=0.6, seed=3)
regions = {
    f"{term}: {name}": mask.tissue == TISSUES.index(name)
    for term, name in anatomy.TISSUE_TERMS.items()
}
in_fibre = regions["WF: fibre"]
regions = {
    "CC: cell corner": in_fibre & (mask.part == PARTS.index("cell corner")),
    "CL: cell lumen": in_fibre & (mask.part == PARTS.index("lumen")),
    **regions,
}
page.figure(
    named_parts(Picture(pixels, um_per_px=0.6), regions),
    "terms",
    "The paper's terms, as in its Figure 7, on a simulated cross section. WF stands for wood fibre.",
    stamp=True,
)

# %% [markdown]
# There are two ways to get such names.
#
# - **On real wood, you look.** Study the galleries below, and write the names on a sheet, which the
#   parameter `codeword_labels` reads. [Naming codewords](../book/manual/codewords.md) has the steps.
# - **On simulated wood, the masks know** the tissue under every pixel. A codeword is CL if most of
#   its keypoints are centred in a lumen, and else CC. It is named for each tissue that over two
#   thirds of them touch.

# %% tags=["hide-input"]
words["anatomy"] = pd.Series(dtype=object)
if parameters.out:
    folder = parameters.out / "tables" / page.name
    sheet = label_sheet.write_sheet(folder, bag.codebook_, [*important, *rare])
    page.say("A sheet to fill in is saved among this chapter's tables, as `{n}`.", n=sheet.name)

# %% tags=["hide-input"]
if parameters.codeword_labels:
    words["anatomy"] = label_sheet.read_labels(parameters.codeword_labels, bag.codebook_)
    page.say(
        "The names below come from your sheet, which names {n:#codeword}.",
        n=words["anatomy"].count(),
    )
else:
    words["anatomy"] = remember(anatomy.labels_from_masks, keypoints, bag)
    page.say(
        "The names below come from the simulator's masks. They **illustrate** the paper's "
        "analysis. They cannot confirm its finding, because this wood was drawn by a program."
    )

# %% tags=["hide-input"]
both = [*important, *rare]
examples = remember(codeword_patches, keypoints, bag, histograms, both, seed=parameters.seed)
for score, top, number, which in [
    ("importance", important, 2, "most important"),
    ("idf", rare, 3, "rarest"),
]:
    ours = words.loc[top, [score, "anatomy"]].rename_axis("codeword").reset_index()
    ours.index = pd.RangeIndex(1, len(top) + 1, name="rank")
    strips = {
        f"{one.Index}. codeword {one.codeword}   {one.anatomy}": examples[one.codeword]
        for one in ours.fillna({"anatomy": ""}).itertuples()
    }
    page.figure(
        draw.patch_rows(strips),
        f"top_{score}",
        "Random patches of the {n} {which} codewords. Look at the centre of each patch. Flat grey "
        "lies outside the image.",
        n=len(top),
        which=which,
    )
    page.table(
        ours.join(theirs[score][[score, "anatomy"]].add_prefix("published ")),
        f"table_{number}",
        "The {which} codewords, beside the paper's Table {number}. The paper has its own images "
        "and codebook, so compare the lists as wholes, and not row by row.",
        formats=".4f" if score == "importance" else ".3f",
        which=which,
        number=number,
    )

# %% [markdown]
# The paper concludes that cell corners matter more than lumina, above all the corners of vessels.
# To judge such a claim, we need one more number, which the paper does not give: how common corners
# are among *all* the codewords. If most codewords are corners, most of any twenty will be too.

# %% tags=["hide-input"]
lists = {"most important": important, "rarest": rare, "all codewords": words.index}
named = {name: words.loc[top, "anatomy"].dropna() for name, top in lists.items()}
if words["anatomy"].count() < k / 2:  # a few named codewords are no fair sample of them all
    del named["all codewords"]
named = {name: column for name, column in named.items() if len(column)}
named["published: most important"] = theirs["importance"]["anatomy"]
named["published: rarest"] = theirs["idf"]["anatomy"]
shares = anatomy.term_shares(named)
page.table(
    shares,
    "anatomy",
    "The share of the named codewords that bear each term. A codeword can have several tissues. "
    "The paper's text counts 13 corners among its twenty most important; its Table 2 lists 14.",
    formats=".0%",
)
if {"most important", "all codewords"} <= set(named):
    page.say(
        "Of the codewords named here, corners make up {top.CC:.0%} of the most important "
        "and {base.CC:.0%} of "
        "all. Vessels figure in {top.V:.0%} of the most important, and in {base.V:.0%} of all.",
        top=shares["most important"],
        base=shares["all codewords"],
    )

# %% [markdown]
# ### Which codewords lie on vessels?
#
# One part of that claim needs neither masks nor names. [Chapter 14](14_measuring_the_anatomy.ipynb)
# finds the vessels of any cross section. So we can count, on real wood too, how many of a codeword's
# keypoints lie in a vessel or within their own width of one.

# %%
found_on = remember(anatomy.on_vessels, keypoints, bag)
on_vessels = (found_on["on vessels"] / found_on["keypoints"]).dropna()

# %% tags=["hide-input"]
tallies = {
    name: (len(some), some.mean(), (some > 0.5).sum())
    for name, top in lists.items()
    for some in [on_vessels.reindex(top).dropna()]
}
page.table(
    pd.DataFrame(tallies.values(), list(tallies), ["codewords", "mean share", "mostly on vessels"]),
    "on_vessels",
    "The share of a codeword's keypoints that lie on vessels, and how many codewords have most of "
    "theirs there.",
    formats=".0%",
)
ranked = on_vessels.reindex(important).dropna()
page.say(
    "A most important codeword has on average **{top:.0%}** of its keypoints on vessels, and any "
    "codeword {every:.0%}. Among the most important, these lie mostly on vessels: {which}.",
    top=ranked.mean(),
    every=on_vessels.mean(),
    which=ranked.index[ranked > 0.5],
)

# %% [markdown]
# ## Would another seed tell the same story?
#
# Chance entered twice: in the forest, and in the codebook. Before we read anatomy into a top twenty,
# we should see how much of it is luck. First keep the codebook, and grow four more forests.


# %%
def ranks(values):
    """1 for the highest value, 2 for the next, and so on."""
    return pd.Series(values).rank(ascending=False, method="first").to_numpy(int)


def still_on_top(first, second):
    """How many of the top twenty codewords by `first` are among the top twenty by `second`."""
    return np.sum((ranks(first) <= 20) & (ranks(second) <= 20))


seeds = [parameters.seed + step for step in range(5)]
importances = [grow(histograms, random_state=one).feature_importances_ for one in seeds]
kept = [still_on_top(importances[0], other) for other in importances[1:]]

# %% tags=["hide-input"]
standings = pd.DataFrame(dict(zip(seeds, map(ranks, importances), strict=True))).loc[important]
page.figure(
    draw.rank_spread(standings),
    "stability",
    "The top codewords of the first forest, and their ranks in four others that differ only in "
    "their seed.",
)
page.say(
    "Of the top {top}, the other forests keep {kept}. Two lists drawn by lot would share about "
    "{lot:.1f}. Codewords in the top {top} of all five forests: **{always}**.",
    top=len(important),
    kept=kept,
    lot=len(important) ** 2 / k,
    always=(standings <= len(important)).all(axis=1).sum(),
)

# %% [markdown]
# Now learn a second codebook from the same images. Take care: k-means numbers its codewords in no
# particular order, so codeword 82 of one codebook has nothing to do with codeword 82 of another.
# That is why a sheet of names fits one codebook only. To compare two, we pair
# each of our codewords with the nearest one in the second codebook.

# %%
other_bag, other_counts = learn(random_state=seeds[1])
other_importance = grow(other_counts).feature_importances_
pairs = pairwise_distances_argmin(bag.codebook_, other_bag.codebook_)

page.say(
    "Of our top {top}, **{paired}** have their nearest codeword in the second codebook's top {top}. "
    "Comparing bare numbers, which means nothing, would give {bare}.",
    top=len(important),
    paired=np.sum(ranks(other_importance)[pairs[important]] <= 20),
    bare=still_on_top(importances[0], other_importance),
)

# %% [markdown]
# A large codebook splits a few kinds of cell into many codewords, so some have a near twin.
# The forest can use either, and which one gets the credit is partly luck. Trust a *kind* of
# structure that keeps coming back more than the rank of any one codeword.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - Out-of-bag error comes free with a forest, but it is no test on unseen trees.
# - Importance says what a forest used. IDF says what is rare. They need not agree.
# - A codeword can be traced back to the wood, and named in an anatomist's terms.
# - Importance describes a model, not a species. The forest will use a knife mark as gladly as a
#   vessel, so look at the patches, and try another seed before you believe a ranking.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 10.1.** Does the forest *need* its favourite codewords? Grow one on only the twenty most
# important, and one on all the others. Score both on the test images, and explain what you find.

# %% tags=["solution"]
# Solution
choices = {"all": words.index, "the top": important, "the rest": words.index.difference(important)}
right = {
    name: grow(histograms[:, some]).predict(histograms[test][:, some]) == y[test]
    for name, some in choices.items()
    if len(some)
}
page.table(
    pd.DataFrame(
        [(len(choices[name]), hits.mean()) for name, hits in right.items()],
        list(right),
        ["codewords", "accuracy"],
    ),
    "without_the_top",
    "Accuracy on the {n:#prediction} of the first fold of the {split} split.",
    formats=".0%",
    n=len(test),
)
verdicts = {  # if the score clearly falls, and if it does not
    "the rest": (
        "the forest needs its favourites",
        "these images do not show that it needs the top",
    ),
    "the top": (
        "the top tells only part of the story",
        "these images do not show that it needs more",
    ),
}
for name in [name for name in verdicts if name in right]:
    change = 100 * (right[name].astype(int) - right["all"])
    low, high = mean_interval(change, keypoints.rows.iloc[test])
    page.say(
        "With {name} alone, the score changes by {change:+.0f} points (95% interval: "
        "{interval:+.0f}). So **{verdict}**.",
        name=name,
        change=change.mean(),
        interval=(low, high),
        verdict=verdicts[name][0 if high < 0 else 1],
    )

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Important does not mean needed. A large codebook holds near twins, so other codewords can stand in
# for the top twenty. And the evidence is spread: a top twenty does only a part of the sorting.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 10.2.** The paper does not say which images its $N$ counts. Compute the IDF from the
# test images in place of the training images. How much of the top twenty stays? Then show that
# $N = 334$ and $df = 274$ give the top value of the paper's Table 3. What does that suggest, given
# that the paper has 1,658 images?

# %% tags=["solution"]
# Solution
from woodlib.features.codebook import idf

page.say(
    "With N = {n}, the top {top} keeps {kept} of its codewords.",
    n=len(test),
    top=len(rare),
    kept=still_on_top(words["idf"], idf(histograms[test])),
)
page.say(
    "ln(335 / 275) = {ours:.3f}, and the paper's top value is {paper:.3f}.",
    ours=np.log(335 / 275),
    paper=theirs["idf"]["idf"].max(),
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# With few images, $df$ can take few values, so many codewords tie and the order is rough. The
# paper's Table 3 has such ties, and its values go in steps of about 1/300. A fifth of 1,658 is 332.
# So its $N$ seems to be about the size of its test set. That is our inference: the paper does not
# say so.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 10.3.** Set `word = rare[0]` in the section "Find a codeword on the wood", and run its
# cells again. Is the rarest codeword the mark of a species, or of a few odd images?

# %% tags=["solution"]
# Solution
holds = histograms[:, rare[0]] > 0
page.needs(bool(holds.any()), "The rarest codeword is in no image.")
holders = keypoints.rows[holds]
main_species = holders["species"].mode()[0]
own = holders[holders["species"] == main_species]
findings = {  # the first that holds is the answer
    "it is merely uncommon, and marks no one species": len(own) < 2 / 3 * len(holders),
    "it belongs to a few odd images of one species": holds[y == main_species].mean() < 2 / 3,
    "it may mark that species, or only one slide of it": own["tree"].nunique() < 2,
    "it is a mark of that species": True,
}
page.say(
    "Codeword {word} is in {n} of the {total} histograms, from {some} of the {known:#species}. No "
    "species has more of those than {name:species}, with {own} of its {rows}. So **{verdict}**.",
    word=rare[0],
    n=len(holders),
    total=len(y),
    some=holders["species"].nunique(),
    known=len(set(y)),
    name=main_species,
    own=len(own),
    rows=(y == main_species).sum(),
    verdict=next(finding for finding, found in findings.items() if found),
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# A mark of a species is in most images of that species, and in few others: we ask for two thirds of
# each. A codeword that is thinly scattered over many species is merely uncommon. One that is
# confined to a single tree may be a flaw of that slide. IDF cannot tell these three apart, but the
# counts by species and the patches can.
#
# </details>
