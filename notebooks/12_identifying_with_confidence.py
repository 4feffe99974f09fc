# %% [markdown]
# # 12. Identifying with confidence

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - check whether a model's confidence is deserved, and mend it with a temperature;
# - give a set of candidates that holds the true species as often as you ask;
# - flag pictures that are unlike the references, and say what such a flag can miss;
# - allow for species that the model lacks, and test a claim.
#
# **Time:** 90 minutes.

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
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import softmax
from sklearn.base import clone

from woodlib import Identifier
from woodlib.book.chapter import open_chapter
from woodlib.book.results import say_splits
from woodlib.cache import remember
from woodlib.evaluation import make_folds, supported_splits
from woodlib.features.evidence import jpeg
from woodlib.identifier.trials import held_out_distances
from woodlib.images import blur, rescale
from woodlib.methods import METHODS
from woodlib.models.calibration import unit_weights
from woodlib.models.discriminant import Discriminant
from woodlib.plots.confidence import coverage_curves, reliability_diagram, strangeness_strips
from woodlib.plots.wood import gallery, picture_of

page = open_chapter("12_identifying_with_confidence", globals())

# %% [markdown]
# A customs officer cannot act on "right four times in five". She has one plank in front of her, and
# needs to know whether this is the fifth time.
#
# **Can the model tell us when to believe it?**
#
# ## A model on trial
#
# We take the `texture` method of [chapter 11](11_doing_better_on_unseen_trees.ipynb). To learn how often
# it errs, we hold out its training trees, a few at a time. To judge what we learned, we need trees that
# took no part in either step. So each trial is one fold of an outer split.

# %%
model = Discriminant(shrinkage=0.1, parts=[(384, 0.5), (252, 0.25), (72, 0.25)])

plane = page.collection.planes[0]
collection = page.collection.subset(page.collection.table["plane"] == plane)
parameters = page.parameters.but(planes=plane, out=None)

# %% tags=["hide-input"]
page.needs("trees", "The figures on this page are optimistic, and promise nothing of new wood.")

# %%
page.needs("samples", "So none is left to test a model on.")
strictest = supported_splits(collection, parameters)[0]
features = METHODS["texture"].features(collection, parameters)
names, species = np.unique(features.y, return_inverse=True)
outer_folds = make_folds(features.rows, strictest, parameters)[:4]

trials = []
for train, test in outer_folds:
    known = features.subset(train)
    inner = supported_splits(known, parameters)[:1]
    page.needs(
        len(inner) > 0, "With one image of each species in training, none is left to calibrate on."
    )
    held, _ = held_out_distances(known, model, inner[0], parameters)
    spare = ~np.isnan(held[:, 0])  # a species with one tree has none to hold out
    fitted = clone(model).fit(known.X, known.y, known.groups(inner[0]))
    trials.append(
        {
            "held out": held[spare],  # distances from the training images, each as if unseen
            "its species": species[train][spare],
            "its weights": unit_weights(known.groups(inner[0])[spare]),  # each tree counts once
            "unseen": fitted.distances(features.X[test]),
            "inner split": inner[0],
        }
    )
unseen_rows = np.concatenate([test for _, test in outer_folds])
truth = species[unseen_rows]

# %% tags=["hide-input"]
say_splits(page, [strictest], [plane], "whole")
page.say("There are {k:#trial}, with {n:#image} to test.", k=len(trials), n=len(truth))
if any(trial["inner split"] != strictest for trial in trials):
    page.missing(
        "Once a {group} is set aside for the test, none is left to calibrate on. So samples are "
        "held out for that, and the model will be too sure. The figures below show by how much."
    )

# %% [markdown]
# ## Is it as right as it is sure?
#
# Collect all the answers that were about 70% sure. If 70% of them were right, and likewise at every
# other level, the model is **calibrated**.
#
# LDA turns the distance $d_s$ to each species into a probability as if its model of wood were exact,
# and as if it had met every way in which trees vary. A **temperature** $T$ tones that down:
#
# $$p_s = \frac{e^{-d_s / T}}{\sum_r e^{-d_r / T}}$$
#
# A higher $T$ evens out the probabilities, and leaves their order alone. We pick the $T$ at which the
# mean confidence on held-out trees equals the accuracy on them.


# %%
def fit_temperature(trial):
    distances, weights = trial["held out"], trial["its weights"]
    right = weights @ (distances.argmin(axis=1) == trial["its species"])
    accuracy = (right + 0.5) / (weights.sum() + 1)  # one imagined tree more, half of it wrong
    accuracy = max(accuracy, 1.001 / len(names))  # no temperature goes below chance

    def too_sure(log_t):
        confidence = softmax(-distances / np.exp(log_t), axis=1).max(axis=1)
        return np.average(confidence, weights=weights) - accuracy

    return np.exp(brentq(too_sure, -20, 20))


def probabilities_at(temperatures):
    """For each unseen image, a probability for each species."""
    pairs = zip(trials, temperatures, strict=True)
    return np.vstack([softmax(-trial["unseen"] / t, axis=1) for trial, t in pairs])


temperatures = [fit_temperature(trial) for trial in trials]  # try twice these, or half
probabilities = probabilities_at(temperatures)
raw = probabilities_at([2 / features.X.shape[-1]] * len(trials))  # LDA's own

# %% tags=["hide-input"]
as_it_is, tempered = (
    pd.DataFrame({"confidence": p.max(axis=1), "correct": p.argmax(axis=1) == truth})
    for p in (raw, probabilities)
)
page.figure(
    reliability_diagram({"LDA as it is": as_it_is, "with the temperature": tempered}),
    "reliability",
    "A reliability diagram: the same answers, grouped by their confidence. A calibrated model lies "
    "on the dotted line. A dot of few answers can stray from it by luck.",
)
page.say(
    "The best candidate was right **{right:.0%}** of the time. LDA was on average **{raw:.0%}** "
    "sure. At temperatures {times:.0f} times its own, it is **{mended:.0%}** sure.",
    right=tempered["correct"].mean(),
    raw=as_it_is["confidence"].mean(),
    times=np.median(temperatures) * features.X.shape[-1] / 2,
    mended=tempered["confidence"].mean(),
)

# %% [markdown]
# ## A set of candidates
#
# Often the useful answer is a short list: if none of three candidates is a protected timber, the
# plank can go. **Conformal prediction** makes such a list in three steps.
#
# 1. For each image of the $n$ held-out trees, note the probability that its *true* species got.
# 2. For a 90% set, a tenth of the trees may be missed: $0.1\,(n + 1)$ of them, counting the new one.
#    That one may be the worst of all, so take it off. Find the value that only so many trees' worth of
#    images fall below.
# 3. For a new image, list every species whose probability reaches that value.
#
# If new trees are like the held-out ones, the true species gets on the list nine times in ten,
# however poor the model. A poor model pays with long lists, and so does a collection of few trees.


# %%
def threshold(trial, temperature, level):
    given = softmax(-trial["held out"] / temperature, axis=1)
    given = given[np.arange(len(given)), trial["its species"]]  # step 1
    n = trial["its weights"].sum()
    may_miss = (1 - level) * (n + 1) - 1  # step 2
    if may_miss < 0:  # too few trees to rule anything out
        return 0
    return np.quantile(given, may_miss / n, weights=trial["its weights"], method="inverted_cdf")


def sets_at(level):
    """For each unseen image and each species: is it on the list? The best candidate always is."""
    pairs = zip(trials, temperatures, strict=True)
    limits = np.concatenate([[threshold(one, t, level)] * len(one["unseen"]) for one, t in pairs])
    return probabilities >= np.minimum(limits, probabilities.max(axis=1))[:, None]  # step 3


sets = {level: sets_at(level) for level in (0.5, 0.7, 0.8, 0.9, 0.95)}

# %% tags=["hide-input"]
by_level = pd.DataFrame(
    [(one[np.arange(len(one)), truth].mean(), one.sum(axis=1).mean()) for one in sets.values()],
    list(sets),
    ["covered", "set size"],
)
page.figure(
    coverage_curves(by_level),
    "coverage",
    "What sets of each level deliver on unseen images, and what they cost.",
)
page.say(
    "The 90% sets held the true species **{covered:.0%}** of the time, with **{size:.1f}** of the "
    "{n:#species} on average.",
    covered=by_level.loc[0.9, "covered"],
    size=by_level.loc[0.9, "set size"],
    n=len(names),
)

# %% [markdown] tags=["note"]
# **The promise is an average.** It holds over many trees, not for each species or each tree. It is
# also approximate: the held-out probabilities come from models that had a few trees less than the
# final one.

# %% [markdown]
# ## All in one: the identifier
#
# `Identifier.train` takes all these steps, and keeps the result in one object that can be saved. Here
# is one for each trial, made of our model. It leads with a **verdict**, which we come to below.


# %%
def part(rows):
    """The images of some rows of the features."""
    return collection.subset(collection.table["name"].isin(features.rows[plane].iloc[rows]))


def ask(identifier, images, camera=None):
    """A row for each image, as `camera` would have taken it: what the identifier says of it."""
    scales = images.table["um_per_px"].tolist() if images.has_resolution else None
    queries = [camera(source.read()) if camera else source for source in images.sources()]
    sightings = identifier.look(queries, None, scales, parameters.n_jobs)
    answers = [identifier.answer([seen]) for seen in sightings]
    said = images.table[["name", "species"]].assign(
        answer=answers,
        predicted=[answer.candidates[0].species for answer in answers],
        confidence=[answer.candidates[0].probability for answer in answers],
        covered=[
            name in one.set for name, one in zip(images.table["species"], answers, strict=True)
        ],
        flagged=[answer.unfamiliar for answer in answers],
        strangeness=[answer.strangeness for answer in answers],
        **{"set size": [len(answer.set) for answer in answers]},
    )
    return said.assign(correct=said["predicted"] == said["species"])


method = METHODS["texture"].using(model)
identifiers = [
    remember(Identifier.train, part(train), method, parameters) for train, _ in outer_folds
]
results = pd.concat(map(ask, identifiers, [part(test) for _, test in outer_folds]))
identifier = identifiers[0]

# %% [markdown]
# Here is one answer, with the training images that the identifier finds most like the query. An
# anatomist can check these by eye, which no probability allows.

# %% tags=["hide-input"]
page.predictions(results.drop(columns="answer").reset_index(drop=True), "answers")
query = results.iloc[0]
page.say(
    "The query is {query.species:species}. The identifier says:\n\n"
    "- {query.answer.headline}\n- {query.answer.set_line}",
    query=query,
)
pictures = [picture_of(collection, query["name"], query["species"])]
pictures += [picture_of(collection, near.path, near.species) for near in query["answer"].references]
page.figure(
    gallery(pictures, 4, italic=True),
    "references",
    "The query, on the left, and its nearest references.",
)

# %% [markdown]
# ## A change of camera
#
# Probabilities must add up to one. Shown a picture from another microscope, or of no wood at all, the
# model still shares them out among the species that it knows. So the identifier asks a second
# question: is this picture like the references *of the species that I would name*?
#
# It measures two distances. One is $d_s$ itself. But chapter 11 taught that distance to overlook
# blur, noise and scale, which are just what gives a new camera away. So the other compares how much
# detail of each size the picture has with the nearest reference. Each is divided by a limit that few
# held-out images pass, and the larger ratio is the **strangeness**. Above 1, the answer is flagged
# **unfamiliar**, and its probabilities are flattened.

# %%
cameras = {
    "as is": None,
    "saved as JPEG": jpeg,
    "out of focus": lambda image: blur(image, len(image) / 150),
    "magnified 1.5×": lambda image: rescale(image, 1.5)[: len(image), : len(image)],
    "magnified 0.6×": partial(rescale, factor=0.6),
}
some = [
    part(test[np.linspace(0, len(test) - 1, min(12, len(test))).astype(int)])
    for _, test in outer_folds
]
changed = {
    name: pd.concat(ask(one, images, camera) for one, images in zip(identifiers, some, strict=True))
    for name, camera in cameras.items()
}

# %% tags=["hide-input"]
page.figure(
    strangeness_strips(changed),
    "cameras",
    "Each dot is one of {n:#image} from all the folds, as another camera might have taken it. The "
    "identifier was not told of any change in magnification.",
    n=len(changed["as is"]),
)
summary = {
    name: {
        "right": one["correct"].mean(),
        "flagged": one["flagged"].mean(),
        "wrong and not flagged": (~one["correct"] & ~one["flagged"]).mean(),
    }
    for name, one in changed.items()
}
page.table(
    pd.DataFrame(summary).T.rename_axis("query"),
    "cameras",
    "Shares of those images. The last column is the one that does harm.",
    formats=".0%",
)
page.say(
    "Of all {n} unchanged images, {right:.0%} were named rightly, and **{share:.0%}** were flagged.",
    n=len(results),
    right=results["correct"].mean(),
    share=results["flagged"].mean(),
)

# %% [markdown]
# And pictures of no wood at all?

# %%
first = collection.table.iloc[0]
shape, scale = (first["height"], first["width"]), first["um_per_px"]
no_wood = {"A blank image": np.ones(shape), "Noise": np.random.default_rng(0).random(shape)}
for name, pixels in no_wood.items():
    said = identifier.identify(pixels, um_per_px=scale if collection.has_resolution else None)
    page.say(
        "{name} has a strangeness of {said.strangeness:.1f}. {said.headline}", name=name, said=said
    )

# %% [markdown]
# The flag does not mend a wrong answer. For a new camera the remedy is to add references that were
# taken with it.
#
# ## A species that the model lacks
#
# The plank may be of a species that nobody gave the model. Its chances then add up to one all the same,
# and are all wrong. Let us take some species out, each in turn, and show them to the model that is left.
# This time we ask as a laboratory would: one question for each tree, with all its images.

# %%
page.needs("trees", "A verdict promises an error rate, and only new trees can measure that.")


def by_tree(identifier, images):
    """For each tree: the identifier, the true labels, the sightings, and the answer."""
    scales = images.table["um_per_px"].tolist() if images.has_resolution else None
    sightings = identifier.look(images.sources(), None, scales, parameters.n_jobs)
    for rows in images.table.groupby(["species", "tree"]).indices.values():
        seen = [sightings[row] for row in rows]
        yield identifier, images.table.iloc[rows[0]], seen, identifier.answer(seen)


page.needs(len(names) > 2, "This needs three species.")
left_out = names[:: -(-len(names) // 3)]  # three of them; try all, if you can wait

cases = {"held": [], "absent": []}
for one, (_, test) in zip(identifiers, outer_folds, strict=True):
    cases["held"] += by_tree(one, part(test))
for name in left_out:
    is_stranger = collection.table["species"] == name
    unaware = remember(Identifier.train, collection.subset(~is_stranger), method, parameters)
    cases["absent"] += by_tree(unaware, collection.subset(is_stranger))

# %% [markdown]
# The chances compare the species with each other. A verdict asks more: does the best one stand out?
# A taxon's **misfit** is the distance to it, over the mean distance to the five nearest species outside
# it. In training, the identifier leaves out whole species and genera, just as we did, and notes how
# small a misfit such impostors reach. It gives a name only below that: for a species, else a genus,
# else a family. Where its references are too few for such trials, it gives none.


# %%
def outcome(labels, answer):
    rank, name = answer.verdict.rank, answer.verdict.name
    return "no verdict" if not rank else f"true {rank}" if labels[rank] == name else "false"


def sure_and_wrong(labels, answer):
    best = answer.candidates[0]
    return best.probability >= 0.5 and best.species != labels["species"] and not answer.unfamiliar


verdicts = pd.DataFrame(
    [
        (case, outcome(labels, answer), sure_and_wrong(labels, answer))
        for case, some in cases.items()
        for _, labels, _, answer in some
    ],
    columns=["the species is", "verdict", "sure and wrong"],
)

# %% tags=["hide-input"]
order = ["true species", "true genus", "true family", "no verdict", "false"]
counts = pd.crosstab(verdicts["the species is"], verdicts["verdict"])
page.table(
    counts.reindex(index=list(cases), columns=order, fill_value=0),
    "verdicts",
    "The verdicts on unseen {groups}: of species that the model holds, and of {absent:species}, each "
    "left out of training.",
    absent=left_out,
)
absent = verdicts[verdicts["the species is"] == "absent"]
page.say(
    "Of the {n:#group} of absent species, **{sure}** got a wrong species with a chance of 50% or more "
    "and no flag. The verdict was false for **{false}**.",
    n=len(absent),
    sure=absent["sure and wrong"].sum(),
    false=(absent["verdict"] == "false").sum(),
)

# %% [markdown]
# ## The papers say that it is beech
#
# The usual question at a border is not which species a plank is, but whether it is what its papers say.
# That is easier, since one name must be refuted and none need be found. A **claim** is *inconsistent*
# if its misfit is above what true claims reach. It is *consistent* if it is not, and the verdict names
# its genus. Otherwise the identifier *cannot tell*. We try every claim on every tree.

# %%
tried = []
for one, labels, seen, _ in cases["held"]:
    for name, genus in zip(one.species, one.genera, strict=True):
        kind = "false, same genus" if genus == labels["genus"] else "false, another genus"
        kind = "true" if name == labels["species"] else kind
        tried.append((kind, one.answer(seen, claim=name).claim.result))
claims = pd.DataFrame(tried, columns=["the claim is", "result"])

# %% tags=["hide-input"]
found = pd.crosstab(claims["the claim is"], claims["result"], normalize="index")
found = found.reindex(columns=["consistent", "cannot tell", "inconsistent"], fill_value=0.0)
page.table(
    found[::-1].assign(claims=claims["the claim is"].value_counts()),
    "claims",
    "What the identifier says of claims about {n:#group} that it had not seen.",
    formats=".0%",
    n=len(cases["held"]),
)

# %% [markdown]
# *Consistent* does not mean proved. Close relatives pass for each other, for anatomists too. So an
# answer lists the other species that would fit.
#
# ## When the query itself is wrong
#
# Slides get mixed up. An average of two woods is neither, and may pass for a third. There are two
# guards. The identifier judges each image alone, and names those that all but rule out the genus of the
# whole. And an average that is like no reference is flagged. Here is a specimen made of two trees: does
# either guard catch it?

# %%
first_trial = [seen for one, _, seen, _ in cases["held"] if one is identifier]
mixed = identifier.answer(first_trial[0][:3] + first_trial[-1][:3])
page.say(
    "Of its {n:#image}, **{odd}** are named as disagreeing. The verdict: {mixed.headline}",
    n=len(mixed.images),
    odd=len(mixed.disagreeing),
    mixed=mixed,
)

# %% [markdown]
# A wrong scale is as easy a slip, and the flag can miss it. Vessels show it better than
# texture does. The default identifier measures them, as [chapter 14](14_measuring_the_anatomy.ipynb)
# explains, and says when they suit another scale. [The manual](../book/manual/identifier.md) shows how to
# run a whole batch from a spreadsheet, and how to get a report that a customs officer can read.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - A model's own probabilities are a claim. Check them against held-out trees.
# - A temperature changes the confidence, and never the ranking.
# - A conformal set keeps its promise only for wood and pictures like the held-out ones.
# - A flag needs evidence of its own, and an answer that is not flagged can still be wrong.
# - Chances hold only among the species that the model has. To allow for others, try it on some.
# - To refute a claim takes less evidence than to name the wood.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 12.1.** A laboratory lets the identifier decide only when it is sure enough, and sends the
# rest to an anatomist. Try limits from 50% to 90%. How much work is saved, and at what accuracy?

# %% tags=["solution"]
# Solution
decided = {limit: tempered[tempered["confidence"] >= limit] for limit in (0, 0.5, 0.7, 0.9)}
rows = [(k, len(one) / len(tempered), one["correct"].mean()) for k, one in decided.items()]
page.table(
    pd.DataFrame(rows, columns=["least confidence", "images decided", "right among those"]),
    "abstaining",
    "Deciding only the surer images.",
    formats=".0%",
)
short = [limit for limit, _, right in rows if right < limit]
page.say(
    "At a limit of {short:.0%}, fewer answers were right than the limit says. So on these images, the "
    "laboratory could not count on the error rate that it chose."
    if short
    else "At every limit that any image reached, the answers were right at least as often as it says. "
    "So on these images, the laboratory could choose its error rate.",
    short=short,
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# If the model is calibrated, the images above a limit are right at least as often as the limit says,
# and the table shows the price in work. Where the last column falls short of the first, the model is too
# sure for this data, or the images are too few to tell.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 12.2.** Show the last `unaware` identifier the images of the species that it lacks. How often
# are they flagged? Why is a missing species harder to notice than a blank image?

# %% tags=["solution"]
# Solution
told = ask(unaware, collection.subset(is_stranger))
page.say(
    "Of {n:#image} of {name:species}, **{flagged:.0%}** were flagged. The commonest best "
    "candidate was {guess:species}.",
    n=len(told),
    name=left_out[-1],
    flagged=told["flagged"].mean(),
    guess=told["predicted"].mode()[0],
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# The limits must let new trees of known species through. A missing species that differs from a known
# one by no more than its trees differ among themselves passes too. That is why a verdict needs limits of
# its own, and why the references should include the look-alikes.
#
# </details>
