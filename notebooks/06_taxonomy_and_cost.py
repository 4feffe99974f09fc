# %% [markdown]
# # 6. Taxonomy and cost

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - score a classifier by species, by genus and by family;
# - give each error a cost, and sum the costs up as the H-loss;
# - choose the name with the least expected cost, and test whether that helps.
#
# **Time:** 35 minutes.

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
lpq_window = None  # the side of the LPQ window in pixels: 3, 5, 7 and so on
forest_size = None  # the number of decision trees in a forest
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
from dataclasses import replace

import numpy as np
import pandas as pd

from woodlib import MultiViewRandomForest
from woodlib.book.chapter import open_chapter
from woodlib.book.methods_paragraph import record_methods
from woodlib.book.published import published
from woodlib.book.results import save_results, say_notes, say_splits
from woodlib.collection.taxonomy import congo_table, with_paper_families
from woodlib.evaluation import mean_interval, predict, supported_splits
from woodlib.features.papers import lpq_features
from woodlib.models.cost import CostSensitive, least_cost, taxonomic_cost
from woodlib.models.forest import VoteForest
from woodlib.plots.confusion import cost_matrix, error_depths
from woodlib.plots.diagrams import decision_bars

page = open_chapter("06_taxonomy_and_cost", globals())
collection = page.collection

# %% [markdown]
# Several species of *Afzelia* are sold under one trade name. To take one of them for another is a
# small mistake. To take one for a mahogany is a large one. Accuracy counts both the same.
#
# **Can we make a classifier's errors less serious, by telling it which species are related?**
#
# ## How far off are the errors?
#
# We use the forest of [chapter 4](04_one_plane_or_three.ipynb) on one plane. The paper does this
# experiment on whole images, so we do too, where we can. As before, its protocol is optimistic: one
# tree may be on both sides. [Chapter 7](07_leave_k_trees_out.ipynb) mends that.
#
# The paper counts 25 families, where its species belong to 23. It gets 25 if the three subfamilies of
# the legumes, Fabaceae, count apart, and its Discussion does call one of them a family. That changes
# the scores by family, since 31 of its 77 species are legumes. So this chapter splits Fabaceae too,
# provided that the paper lists each of the collection's legume genera.

# %%
protocol = page.parameters.under(page.parameters.split or "tiles")
if "samples" in supported_splits(collection, protocol):
    protocol = protocol.but(augment=page.parameters.augment or "whole")
features = lpq_features(collection, protocol).only(collection.planes[0])
features = replace(features, rows=with_paper_families(features.rows))

classifier = VoteForest(protocol.forest_size or 500, max_features=15, random_state=protocol.seed)
voted = predict(features, classifier, protocol.split, protocol)

# %% tags=["hide-input"]
say_splits(page, [protocol.split], features.planes, protocol.augment)
say_notes(page, [voted])

# %% [markdown]
# A wrong species may still be in the right genus, or in the right family. To find out, look up the
# genus and the family of each predicted species.

# %%
taxonomy = voted.taxonomy.assign(species=voted.taxonomy.index)
ranks = [rank for rank in ("species", "genus", "family") if taxonomy[rank].notna().all()]


def accuracies(result):
    """The share of the predictions that are right at each rank."""
    rows = result.table
    return pd.Series({r: (rows["predicted"].map(taxonomy[r]) == rows[r]).mean() for r in ranks})


ours = accuracies(voted)
rules = {"most votes": voted}
losses = {}

# %% tags=["hide-input"]
paper = published("rosa", 4)
page.figure(
    error_depths(pd.DataFrame({"here": ours, "published": paper.loc[ranks, "most votes"]})),
    "error-depths",
    "How near the predictions come. The published bar is from Table 4 of the first paper, on 77 "
    "other species.",
)

# %% tags=["hide-input"]
page.needs("families", "So there is no accuracy by family.")
page.say(
    "The families here are {names}. "
    "Where the family is right, the species is right in **{here:.1%}** of the cases. The paper's "
    "table gives {species:.2f} / {family:.2f} = {share:.1%} for this; its text says 0.63.",
    names=sorted(taxonomy["family"].unique()),
    here=ours["species"] / ours["family"] if ours["family"] else None,
    species=paper.loc["species", "most votes"],
    family=paper.loc["family", "most votes"],
    share=paper.loc["species", "most votes"] / paper.loc["family", "most votes"],
)

# %% [markdown]
# ### Which relatives are mixed up?
#
# The paper's Discussion asks this of its best model, MVRF on quarters. For each genus and family it
# counts the errors, and how many of them stayed within it. With one plane, we ask our forest.

# %%
tiled = page.parameters.under(protocol.split)
views = lpq_features(collection, tiled)
views = replace(views, rows=with_paper_families(views.rows))
mvrf = MultiViewRandomForest(
    len(views.planes), tiled.forest_size or 500, 15, random_state=tiled.seed
)
best = predict(views, mvrf if len(views.planes) > 1 else classifier, tiled.split, tiled)

within = {}
for rank in ranks[1:]:
    wrong, taxon = ~best.correct, best.table[rank]
    stayed = wrong & (best.table["predicted"].map(best.taxonomy[rank]) == taxon)
    counted = pd.DataFrame({"errors": wrong, "within it": stayed}).groupby(taxon).sum()
    members = best.taxonomy[rank].value_counts().rename("species")
    within[rank] = counted.join(members).query("species > 1")  # a lone species has no relative

# %% tags=["hide-input"]
page.table(
    pd.concat(within | {"published": published("rosa", "discussion")}, names=["rank", "taxon"]),
    "errors-within",
    "The errors of {model} on {n:#row} ({tiling}, {split} split), in each genus and family that "
    "has several species. The published rows are from the Discussion of the first paper.",
    formats=".0f",
    model="MVRF" if len(views.planes) > 1 else "the forest",
    n=len(best.table),
    tiling=best.augment,
)
for rank, counted in within.items():
    page.say(
        "Of all its {errors:#error}, **{stayed}** stayed within the {rank}.",
        errors=(~best.correct).sum(),
        stayed=counted["within it"].sum(),
        rank=rank,
    )

# %% [markdown]
# ## Give each error a cost
#
# The further we must climb the taxonomy to join two species, the more it should cost to confuse them.
# Here are four timbers of the Congo. The two of *Afzelia* share a genus. *Cynometra* is in their family,
# and *Khaya*, an African mahogany, is not.

# %%
names = ["Afzelia africana", "Afzelia bella", "Cynometra hankei", "Khaya anthotheca"]
four = congo_table().set_index("species").loc[names]
four_costs = taxonomic_cost(four)

page.figure(
    cost_matrix(four_costs, four),
    "costs",
    "The cost of each answer, for four species: Equation 1 of the first paper.",
    stamp=False,
)

# %% [markdown]
# This is Equation 1 of the first paper. If the true species is $y$ and we answer $y'$, the cost is
#
# $$C(y, y') = \begin{cases} 0 & \text{same species} \\ 1 & \text{same genus only} \\ 1.25 & \text{same family only} \\ 1.5 & \text{otherwise.} \end{cases}$$
#
# The mean cost of all predictions is the hierarchical loss, or **H-loss**. Lower is better. It is 0 if
# every answer is right, and 1.5 if every answer misses the family.
#
# ## Choose the name that should cost least
#
# So far the species with the most votes has won. But suppose that the votes fall as below. *Khaya* has
# the most. Yet most of the forest says that it is some *Afzelia*.

# %%
votes = pd.Series([0.32, 0.28, 0.04, 0.36], names)

expected_cost = votes @ four_costs  # for each answer: its costs, weighted by the votes

# %% tags=["hide-input"]
page.figure(
    decision_bars(votes.to_dict(), expected_cost.to_dict()),
    "decision",
    "An invented vote. {voted:species} has the most votes, but {safe:species} should cost least, "
    "by Equation 2 of the first paper.",
    voted=votes.idxmax(),
    safe=expected_cost.idxmin(),
    stamp=False,
)

# %% [markdown]
# We treat the share of the votes for a species $y$ as its probability $p(y \mid x)$, given the features
# $x$. Then we give the answer with the least **expected cost**. This is the paper's Equation 2:
#
# $$y^* = \underset{y'}{\arg\min} \sum_y C(y, y') \, p(y \mid x).$$
#
# The classifier stays as it is. `CostSensitive` wraps it, and changes only that last step.

# %%
page.needs("families", "So errors cannot be given their cost.")
cost = taxonomic_cost(taxonomy)
cautious = CostSensitive(classifier, cost)

careful = rules["least cost"] = predict(features, cautious, protocol.split, protocol)
for rule, result in rules.items():  # the cost of each prediction
    losses[rule] = result.table.apply(lambda row: cost.loc[row.species, row.predicted], axis=1)

# %% tags=["hide-input"]
here = pd.DataFrame({rule: accuracies(result) for rule, result in rules.items()})
here.loc["H-loss"] = pd.Series({rule: paid.mean() for rule, paid in losses.items()}, dtype=float)
save_results(page, rules, "rules", "rule")
record_methods(page, [*rules.values(), best], "lpq")
page.table(
    here.reindex_like(paper).join(paper.add_prefix("published: ")),
    "rules",
    "Accuracy at each rank, and the H-loss, under both rules. The published columns are Table 4 of "
    "the first paper.",
    formats=".3f",
)

# %% tags=["hide-input"]
cheapest = careful.table["predicted"]
extra = losses["least cost"] - losses["most votes"]
change, (low, high) = extra.mean(), mean_interval(extra, voted.table, protocol.seed)
page.say(
    "The least-cost rule changes {changed} of the {n:#answer}. It changes the H-loss by "
    "**{change:+.3f}** (95% interval: {interval:+.3f}). {verdict}",
    changed=(cheapest != voted.table["predicted"]).sum(),
    n=len(cheapest),
    change=change,
    interval=(low, high),
    verdict="So it helps here."
    if high < 0
    else "So it does harm here."
    if low > 0
    else "So these data show neither gain nor harm.",
)

# %% [markdown]
# ## When does the rule matter?
#
# The rule can change only a close vote, and Equation 1 gives it little reason to: the worst error
# costs just half as much again as the mildest. So turn two dials. Make the votes closer, with the
# hardest test that the collection allows. And make the costs steeper, so that a near miss is cheap.

# %%
hardest = predict(features, classifier, supported_splits(features, protocol)[0], protocol)

# %%
near_misses = {  # the cost within a genus, and within a family; any other error costs 1.5
    "Equation 1": (1, 1.25),
    "steeper": (0.5, 1),
    "steepest": (0.1, 0.3),
}
shares = hardest.probabilities
decisions = {"most votes": hardest}
for name, (same_genus, same_family) in near_misses.items():
    costs = cost.replace({1: same_genus, 1.25: same_family})
    said = hardest.table.assign(predicted=least_cost(shares, shares.columns, costs))
    decisions[name] = replace(hardest, table=said)
changed = {
    name: (one.table["predicted"] != hardest.table["predicted"]).sum()
    for name, one in decisions.items()
}

# %% tags=["hide-input"]
outcome = pd.DataFrame({name: accuracies(one) for name, one in decisions.items()})
page.figure(
    error_depths(outcome.rename(columns=lambda name: f"{name}\n({changed[name]} changed)")),
    "steeper-costs",
    "The same votes on {n:#row} under the {split} split, decided by most votes and by three sets of "
    "costs. Each label counts the answers that change.",
    n=len(hardest.table),
    split=hardest.split,
)
page.say(
    "Equation 1 changes {mild:#answer}, and the steepest costs change **{steep}**. Those take the "
    "accuracy by family from {before.family:.0%} to **{after.family:.0%}**, and by species from "
    "{before.species:.0%} to **{after.species:.0%}**.",
    mild=changed["Equation 1"],
    steep=changed["steepest"],
    before=outcome["most votes"],
    after=outcome["steepest"],
)

# %% [markdown]
# ## Why a sound rule can lose
#
# In the paper, the least-cost rule did worse, even on the H-loss that it was made for. On average that
# cannot happen if the probabilities are right. So the authors suspect the probabilities. Votes need not
# be probabilities at all. We can check: of the answers that won with 40% of the votes, were 40% right?

# %%
winning = voted.probabilities.max(axis=1)
answers = pd.DataFrame({"votes": winning, "right": voted.correct})
band = pd.cut(winning, [0, 0.25, 0.5, 0.75, 1], labels=["0-25%", "25-50%", "50-75%", "75-100%"])
check = answers.groupby(band.rename("winning votes")).agg(
    answers=("right", "size"), mean_votes=("votes", "mean"), right=("right", "mean")
)

page.table(
    check.rename(columns={"mean_votes": "mean votes"}),
    "votes",
    "If votes were probabilities, the last two columns would be about equal.",
    formats=".0%",
)
page.say(
    "On average the winner gets **{votes:.0%}** of the votes, and is right **{right:.0%}** of the time.",
    **answers.mean(),
)

# %% [markdown]
# A forest that is too modest spreads votes over species that are not really in the running. A large
# family then gathers many stray votes, and pulls the least-cost answer towards itself.
# [Chapter 12](12_identifying_with_confidence.ipynb) shows how to make probabilities that can be trusted.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - Report the accuracy by genus and by family too. For some uses the genus is enough.
# - A cost says how bad each error is. You choose it: it is not in the data.
# - The least-cost rule is only as good as the probabilities that it is given. Votes are not always
#   good probabilities.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 6.1.** Suppose that one species is protected: the one that the forest misses most often in
# the hardest test. Let it cost 2, 5 and then 20 to miss it, while every other error costs 1. Use
# `least_cost`. How much of that species do you catch, and at what price?

# %% tags=["solution"]
# Solution
protected = hardest.by_species()["accuracy"].idxmin()
is_protected = hardest.table["species"] == protected
species = hardest.probabilities.columns

trials = []
for penalty in (1, 2, 5, 20):
    customs = pd.DataFrame(1 - np.eye(len(species)), species, species)
    customs.loc[protected] *= penalty  # its row: the wood is protected, and we say otherwise
    alarm = least_cost(hardest.probabilities, species, customs) == protected
    trials.append((penalty, alarm[is_protected].mean(), pd.Series(alarm[~is_protected]).mean()))

page.table(
    pd.DataFrame(trials, columns=["cost of a miss", "caught", "other wood stopped"]),
    "protected",
    "If {name:species} were protected, under the {split} split.",
    split=hardest.split,
    formats=".0%",
    name=protected,
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# The dearer a miss is, the fewer votes it takes to raise the alarm. So neither column can fall. The
# forest has not become better. The cost has traded one kind of error for another.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 6.2.** Go back to the invented vote. Move votes from *Afzelia bella* to *Khaya*, one
# hundredth at a time. How far must *Khaya* lead before the least-cost rule names it? Could the
# rule overturn a clear win?

# %% tags=["solution"]
# Solution
shifted = votes.copy()
while (shifted @ four_costs).idxmin() != "Khaya anthotheca":
    shifted["Afzelia bella"] -= 0.01
    shifted["Khaya anthotheca"] += 0.01
page.say(
    "The rule gives in when *Khaya* has {khaya:.0%} of the votes, against {afzelia:.0%} for "
    "*Afzelia africana*.",
    khaya=shifted["Khaya anthotheca"],
    afzelia=shifted["Afzelia africana"],
)

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Every error costs at least 1, and the worst costs only half as much again. So a vote for a relative
# counts for at most a third of a vote for the species itself. The rule can overturn a close vote, but
# not a clear one.
#
# </details>

# %% [markdown]
# Next, [chapter 7](07_leave_k_trees_out.ipynb) tests the classifier on trees that it has never seen.
