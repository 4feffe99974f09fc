"""How far the evidence reaches, given that the wood may be of a species that the model lacks.

All rests on one number, a taxon's **misfit**: the distance to its nearest species, over the mean
distance to the five nearest species outside it. What makes a slide odd moves both alike.
"""

from typing import NamedTuple

import numpy as np

from woodlib.models.calibration import unit_weights

RANKS = ("species", "genus", "family")
RIVALS = 5
RISK = 0.05  # of a false verdict at each rank, and of calling a true claim inconsistent
FEWEST_TREES = 9  # with fewer, even the strictest limit would fail more than one time in ten
LEAST_PROBABILITY = {"species": 0.9, "genus": 0.5, "family": 0.5}  # among the species held
CONSISTENT, INCONSISTENT, CANNOT_TELL = "consistent", "inconsistent", "cannot tell"

Taxa = dict[str, np.ndarray]  # for each rank, the number of each species' taxon


class Trial(NamedTuple):
    """The distances from queries to each species, with the truth."""

    distances: np.ndarray  # (queries, 2, species): in all the features, and in the evidence
    texture: np.ndarray  # in the features without the anatomy
    of_mean: np.ndarray  # the same, from the mean of the query's tree
    species: np.ndarray
    units: np.ndarray

    def pairs(self) -> "Trial":
        """Neighbouring samples of one tree, which stand for a query of several images."""
        first = np.flatnonzero(self.units[1:] == self.units[:-1])
        both = (self.distances[first] + self.distances[first + 1]) / 2
        return Trial(both, *(part[first] for part in self[1:]))

    def trees(self) -> "Trial":
        """Each tree with several samples, as one query."""
        _, first, sizes = np.unique(self.units, return_index=True, return_counts=True)
        whole = np.add.reduceat(self.distances, first) / sizes[:, None, None]
        kept = first[sizes > 1]
        return Trial(whole[sizes > 1], self.of_mean[kept], *(part[kept] for part in self[2:]))

    def some(self, rows: np.ndarray) -> "Trial":
        return Trial(*(part[rows] for part in self))


class Limits(NamedTuple):
    """By rank. A rank that the references could not measure is absent."""

    verdict: dict[str, float]  # a misfit below this allows the name
    claim: dict[str, float]  # a misfit above this contradicts it
    error_rates: dict[str, float]

    def verdicts(
        self, distances: np.ndarray, texture: np.ndarray, probabilities: np.ndarray, taxa: Taxa
    ) -> np.ndarray:
        """For each query, the finest rank at which its best species can be named, or "".

        All the features choose the name, and the texture alone must bear it out: the vessels of
        many woods are alike, and make an absent species look like a held one.
        """
        best, rows = distances.argmin(axis=1), np.arange(len(distances))
        holds = dict.fromkeys(RANKS, np.zeros(len(best), bool))
        for rank, limit in self.verdict.items():
            taxon = taxa[rank][best]
            likely = (probabilities * (taxa[rank] == taxon[:, None])).sum(axis=1)
            near = misfits(texture, taxa[rank])[rows, taxon] < limit
            holds[rank] = near & (likely >= LEAST_PROBABILITY[rank])
        return np.select(
            [holds["species"] & holds["genus"], holds["genus"], holds["family"]], RANKS, ""
        )

    def claims(
        self, distances: np.ndarray, verdicts: np.ndarray, taxa: Taxa, rank: str
    ) -> np.ndarray:
        """For each query, the result of claiming each taxon of this rank."""
        against = misfits(distances, taxa[rank]) > self.claim.get(rank, np.inf)
        genus_of = taxa["genus"][np.unique(taxa[rank], return_index=True)[1]]
        named = genus_of == taxa["genus"][distances.argmin(axis=1)][:, None]
        named &= np.isin(verdicts, RANKS[:2])[:, None]
        return np.select([against, named], [INCONSISTENT, CONSISTENT], CANNOT_TELL)


def numbered(*names: list[str] | None) -> Taxa:
    """From each species' own name, genus and family, if that is known."""
    ranks = zip(RANKS, names, strict=True)
    return {rank: np.unique(some, return_inverse=True)[1] for rank, some in ranks if some}


def misfits(distances: np.ndarray, taxon: np.ndarray) -> np.ndarray:
    """For each query and each taxon. It is NaN where there is no other taxon to compare with.

    >>> misfits(np.array([[1.0, 2, 3, 5]]), np.array([0, 0, 1, 2])).round(2)
    array([[0.25, 1.12, 2.5 ]])
    """
    distances = distances.clip(1e-6)  # an allowance can take a reference's own below zero
    order = np.argsort(distances, axis=1)[:, : RIVALS + np.bincount(taxon).max()]
    near, found = np.take_along_axis(distances, order, 1), []
    for one in range(taxon.max() + 1):
        rival = (taxon[order] != one) & np.isfinite(near)
        rival &= rival.cumsum(axis=1) <= RIVALS
        with np.errstate(invalid="ignore"):
            usual = np.where(rival, near, 0).sum(axis=1) / rival.sum(axis=1)
        found.append(distances[:, taxon == one].min(axis=1) / usual)
    return np.column_stack(found)


def lowest(values: np.ndarray, units: np.ndarray) -> float | None:
    """What a new tree's value falls below with a chance of `RISK`, or as near to that as can be."""
    known = np.isfinite(values)
    if (n := len(np.unique(units[known]))) < FEWEST_TREES:
        return None
    share, weights = max(0, RISK * (n + 1) - 1) / n, unit_weights(units[known])
    return float(np.quantile(values[known], share, weights=weights, method="inverted_cdf"))
