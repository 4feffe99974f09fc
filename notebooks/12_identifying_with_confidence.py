# %% [markdown]
# # 12. Identifying with confidence

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - check whether a model's confidence is deserved, and mend it with a temperature;
# - give a set of candidates that holds the true species as often as you ask;
# - flag pictures that are unlike the references, and say what such a flag can miss.
#
# **Time:** 60 minutes.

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
folds = None
k_trees = None
group_name = None

# %%
import numpy as np
import pandas as pd
from scipy.special import softmax

from woodlib import Identifier
from woodlib.book import beyond
from woodlib.book.chapter import open_chapter
from woodlib.images import rescale
from woodlib.plots.confidence import coverage_curves, reliability_diagram, strangeness_strips
from woodlib.plots.wood import gallery, picture_of

page = open_chapter("12_identifying_with_confidence", globals())

# %% [markdown]
# A customs officer cannot act on "right four times in five". She has one plank in front of her, and
# needs to know whether this is the fifth time.
#
# **Can the model tell us when to believe it?**
#
# ## An identifier on trial
#
# `Identifier.train` fits the `texture` method of [chapter 11](11_doing_better_on_unseen_trees.ipynb),
# and then holds out its own training trees, a few at a time, to learn how often it errs. To judge it
# we need trees that took no part in either step. So we train a whole identifier in each fold of an
# outer split, and show it that fold's test images.

# %%
plane = page.collection.planes[0]
collection = page.collection.subset(page.collection.table["plane"] == plane)
parameters = page.parameters.but(planes=plane)
strictest = beyond.possible_splits(collection, "texture", parameters)[0]

trials = [] if strictest == "tiles" else beyond.trials(collection, strictest, parameters)
identifier = trials[0].identifier if trials else Identifier.train(collection, "texture", parameters)

# %% tags=["hide-input"]
if trials:
    results = beyond.outcomes(trials)
    page.predictions(results, "answers")
    page.say(
        "We trained {k:#identifier} on the {plane} plane under the **{split}** split, and showed them "
        "{n:#image} that they had not seen.",
        k=len(trials),
        plane=plane,
        split=strictest,
        n=len(results),
    )
else:
    page.missing(
        "Every species has one sample, so none is left to test an identifier on. This page explains "
        "the steps, and measures only the flag on a blank image and on noise."
    )
if strictest == "samples":
    page.missing(
        "No {group} can be held out, so this page tests on unseen samples. Its figures are "
        "optimistic, and promise nothing about a new {group}."
    )
if strictest == "trees" and any(trial.identifier.held_out != "trees" for trial in trials):
    page.missing(
        "Once a {group} is set aside for the test, none is left to calibrate on. An identifier then "
        "calibrates on samples or tiles, and claims no coverage. The figures below show how it fares."
    )

# %% [markdown]
# Here is one answer, with the training images that the identifier finds most like the query. An
# anatomist can check these by eye, which no probability allows.

# %%
if trials:
    query = trials[0].unseen.table.iloc[0]
    answer = identifier.answer(trials[0].sightings[:1], level=0.9)
    page.say(
        "The query is {truth:species}. The identifier says:\n\n- {headline}\n- {candidates}",
        truth=query["species"],
        headline=answer.headline,
        candidates=answer.set_line,
    )

# %% tags=["hide-input"]
if trials:
    pictures = [picture_of(collection, query["name"], query["species"])]
    pictures += [picture_of(collection, near.path, near.species) for near in answer.references]
    page.figure(
        gallery(pictures, 4, italic=True),
        "references",
        "The query, on the left, and its nearest references.",
    )

# %% [markdown]
# ## Is it as right as it is sure?
#
# Collect all the answers that were about 70% sure. If 70% of them were right, and likewise at every
# other level, the model is **calibrated**. A **reliability diagram** shows this at a glance.

# %%
if trials:
    distances = np.array([seen.distances[0] for trial in trials for seen in trial.sightings])
    distances *= len(identifier.views[plane].features.origin)  # they are stored per feature
    raw = results.assign(confidence=softmax(-distances / 2, axis=1).max(axis=1))

# %% tags=["hide-input"]
if trials:
    page.figure(
        reliability_diagram({"LDA as it is": raw, "the identifier": results}),
        "reliability",
        "The same answers, grouped by their confidence. A calibrated model lies on the dotted line. "
        "A dot of few answers can stray from it by luck.",
    )
    page.say(
        "The best candidate was right **{right:.0%}** of the time. LDA was on average **{raw:.0%}** "
        "sure, and the identifier **{mended:.0%}**.",
        right=results["correct"].mean(),
        raw=raw["confidence"].mean(),
        mended=results["confidence"].mean(),
    )

# %% [markdown]
# LDA turns the distance $d_s$ to each species into a probability as if its model of wood were exact,
# and as if it had met every way in which trees vary. A **temperature** $T$ tones that down:
#
# $$p_s = \frac{e^{-d_s / T}}{\sum_r e^{-d_r / T}}$$
#
# LDA itself has $T = 2$. A higher $T$ evens out the probabilities, and leaves their order alone. The
# identifier picks the $T$ at which its mean confidence on held-out trees equals its accuracy on them.
#
# ## A set of candidates
#
# Often the useful answer is a short list: if none of three candidates is a protected timber, the
# plank can go. **Conformal prediction** makes such a list in three steps.
#
# 1. For each of the $n$ held-out images, note the probability that its *true* species got.
# 2. For a 90% set, find the value that only a tenth of those fall below: the one in place
#    $\lfloor 0.1\,(n + 1) \rfloor$ from the bottom.
# 3. For a new image, list every species whose probability reaches that value.
#
# If new trees are like the held-out ones, the true species gets on the list nine times in ten,
# however poor the model. A poor model pays with long lists.

# %%
if trials:
    truth = identifier.calibrations[plane].truth  # step 1, sorted
    place = (len(truth) + 1) // 10
    threshold = truth[place - 1] if place else 0  # step 2
    listed = [one.species for one in answer.candidates if one.probability >= threshold]  # step 3
    page.say(
        "From {n:#image} the threshold is **{threshold:.1%}**. For the query above it lets "
        "{k:#species} through. The identifier always lists its best candidate, and lists more when it "
        "flags an image.",
        n=len(truth),
        threshold=threshold,
        k=len(listed),
    )

# %% tags=["hide-input"]
if trials:
    by_level = pd.DataFrame(
        {
            level: beyond.outcomes(trials, level)[["covered", "set size"]].mean()
            for level in (0.5, 0.7, 0.8, 0.9, 0.95)
        }
    ).T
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
        n=len(identifier.species),
    )

# %% [markdown] tags=["note"]
# **The promise is an average.** It holds over many trees, not for each species or each tree. It is
# also approximate: the images of one tree are not independent, and the held-out probabilities come
# from models that had a few trees less than the final one.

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
    "as is": beyond.CHANGES["as is"],
    "saved as JPEG": beyond.CHANGES["JPEG 75"],
    "out of focus": lambda image: beyond.blur(image, len(image) / 150),
    "magnified 1.5×": lambda image: rescale(image, 1.5)[: len(image), : len(image)],
    "magnified 0.6×": lambda image: rescale(image, 0.6),
}
if trials:
    changed = {
        name: beyond.outcomes([beyond.after_change(trials[0], change)])
        for name, change in cameras.items()
    }

# %% tags=["hide-input"]
if trials:
    page.figure(
        strangeness_strips(changed),
        "cameras",
        "Each dot is one of {n:#image} of the first fold, as another camera might have taken it. The "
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
        "Over all folds, **{share:.0%}** of the unchanged images were flagged.",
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
# taken with it. [The manual](../book/manual/identifier.md) shows how to train, save and use an
# identifier from the command line.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - A model's own probabilities are a claim. Check them against held-out trees.
# - A temperature changes the confidence, and never the ranking.
# - A conformal set keeps its promise only for wood and pictures like the held-out ones.
# - A flag needs evidence of its own, and an answer that is not flagged can still be wrong.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 12.1.** A laboratory lets the identifier decide only when it is sure enough, and sends the
# rest to an anatomist. Try limits from 50% to 90%. How much work is saved, and at what accuracy?

# %% tags=["solution"]
if trials:
    decided = {limit: results[results["confidence"] >= limit] for limit in (0, 0.5, 0.7, 0.9)}
    rows = [(k, len(one) / len(results), one["correct"].mean()) for k, one in decided.items()]
    page.table(
        pd.DataFrame(rows, columns=["least confidence", "images decided", "right among those"]),
        "abstaining",
        "Deciding only the surer images.",
        formats=".0%",
    )

# %% [markdown] tags=["solution"]
# If the model is calibrated, the images above a limit are right at least as often as the limit says.
# So the laboratory can choose its error rate, and the table shows the price in work. Where the last
# column falls short of the first, the model is too sure for this data, or the images are too few to
# tell.

# %% [markdown] tags=["exercise"]
# **Exercise 12.2.** Train an identifier without the first species, and show it that species. How often
# is it flagged? Why is a missing species harder to notice than a blank image?

# %% tags=["solution"]
if len(collection.species) > 2:
    is_stranger = collection.table["species"] == collection.species[0]
    strangers = collection.subset(is_stranger)
    unaware = Identifier.train(collection.subset(~is_stranger), "texture", parameters)
    seen = unaware.look(strangers.sources(), um_per_px=beyond.resolutions(strangers))
    told = beyond.outcomes([beyond.Trial(unaware, strangers, seen)])
    page.say(
        "Of {n:#image} of {name:species}, **{flagged:.0%}** were flagged. The commonest best "
        "candidate was {guess:species}.",
        n=len(told),
        name=collection.species[0],
        flagged=told["flagged"].mean(),
        guess=told["predicted"].mode()[0],
    )
else:
    page.missing("This needs three species.")

# %% [markdown] tags=["solution"]
# The limits must let new trees of known species through. A missing species that differs from a known
# one by no more than its trees differ among themselves passes too. An identifier can only choose among
# the species that it was given, so the references must include the look-alikes.
