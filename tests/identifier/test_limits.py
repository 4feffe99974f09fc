"""Verdicts and claims on distances whose truth is known: 12 genera of 2 species, in 4 families."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from woodlib.identifier.limits import fit_limits
from woodlib.identifier.verdict import Trial
from woodlib.models.calibration import tempered

SPECIES = np.arange(24)
TAXA = {"species": SPECIES, "genus": SPECIES // 2, "family": SPECIES // 6}
RNG = np.random.default_rng(0)
SPREADS = {"species": 0.5, "genus": 1, "family": 0.7}
MEANS = sum(spread * RNG.normal(size=(24, 30))[TAXA[rank]] for rank, spread in SPREADS.items())


def trial(trees, seed, without=None):
    species = np.arange(trees) % 24
    points = MEANS[species] + 0.8 * np.random.default_rng(seed).normal(size=(trees, 30))
    distances = cdist(points, MEANS, "sqeuclidean") / 30
    if without:
        distances[TAXA[without] == TAXA[without][species][:, None]] = np.inf
    return Trial(np.stack([distances] * 2, 1), distances, distances, species, np.arange(trees))


def limits_from(trees, taxa=TAXA):
    trials = (trial(trees, seed, rank) for seed, rank in enumerate([None, "species", "genus"]))
    return fit_limits(*trials, taxa, 0.05)


def verdicts(limits, fresh, taxa=TAXA):
    ranks = limits.verdicts(fresh.texture, fresh.texture, tempered(fresh.texture, 0.05), taxa)
    best = fresh.texture.argmin(axis=1)
    false = [(ranks == rank) & (one[best] != one[fresh.species]) for rank, one in taxa.items()]
    return ranks, np.any(false, axis=0)


@pytest.mark.parametrize("without", [None, "species", "genus", "family"])
def test_fresh_trees_seldom_get_a_false_verdict(without):
    ranks, false = verdicts(limits_from(240), trial(2400, 9, without))
    assert false.mean() < (0.1 if without else 0.02)
    if without in (None, "species"):
        assert np.isin(ranks, ["species", "genus"]).mean() > 0.6


def test_claims_err_about_as_often_as_the_model_says():
    limits, fresh = limits_from(240), trial(2400, 9)
    results = limits.claims(fresh.texture, verdicts(limits, fresh)[0], TAXA, "species")
    true = fresh.species[:, None] == SPECIES
    related = TAXA["genus"][fresh.species][:, None] == TAXA["genus"]
    assert (results[true] == "inconsistent").mean() < 0.05
    assert (results[~related] == "inconsistent").mean() > 0.8
    assert (results[~related] == "consistent").mean() < 0.05
    passing = (results[related & ~true] == "consistent").mean()
    assert passing == pytest.approx(
        limits.error_rates["claim_of_a_relative_called_consistent"], abs=0.06
    )


def test_what_cannot_be_tried_is_never_said():
    assert limits_from(8)[:2] == ({}, {})
    assert "family" not in limits_from(240, TAXA | {"family": 0 * SPECIES}).verdict
    assert "species" not in limits_from(240, TAXA | {"genus": SPECIES}).verdict
