"""Setting the limits of verdicts and claims from trials, and measuring how often they err."""

import numpy as np

from woodlib.identifier.verdict import (
    CONSISTENT,
    INCONSISTENT,
    Limits,
    Taxa,
    Trial,
    lowest,
    misfits,
)
from woodlib.models.calibration import tempered, unit_weights

_MOST_QUERIES = 1000


def fit_limits(
    held: Trial, no_species: Trial, no_genus: Trial, taxa: Taxa, temperature: float
) -> Limits:
    """From new trees of species that the model held, and from models that lacked their taxon."""
    held, no_species, no_genus = (
        trial.some(np.arange(0, len(trial.units), -(-len(trial.units) // _MOST_QUERIES) or 1))
        for trial in (held, no_species, no_genus)
    )
    related = no_species.some(_holds_relative(no_species, taxa["genus"]))
    # In each of these, any name at that rank is false.
    impostors = {"species": related, "genus": no_genus}
    if "family" in taxa:
        own = taxa["family"] == taxa["family"][no_genus.species][:, None]
        impostors["family"] = no_genus._replace(
            distances=np.where(own[:, None], np.inf, no_genus.distances),
            texture=np.where(own, np.inf, no_genus.texture),
        )
    verdict = {
        rank: lowest(
            _of(trial.texture, taxa[rank], trial.distances[:, 0].argmin(axis=1)), trial.units
        )
        for rank, trial in impostors.items()
    }
    # A genus is rightly claimed for one of its species that the model lacks, too.
    rightful = {"species": [held], "genus": [held, related]}
    claim = {}
    for rank, trials in rightful.items():
        own_misfit = [_of(one.distances[:, 0], taxa[rank], one.species) for one in trials]
        highest = lowest(-np.concatenate(own_misfit), np.concatenate([one.units for one in trials]))
        # A claim that fits better than its rivals do on average is never called inconsistent.
        if highest is not None:
            claim[rank] = max(1.0, -highest)
    limits = Limits({rank: low for rank, low in verdict.items() if low is not None}, claim, {})
    return limits._replace(error_rates=_error_rates(limits, held, no_species, taxa, temperature))


def _error_rates(
    limits: Limits, held: Trial, absent: Trial, taxa: Taxa, temperature: float
) -> dict[str, float]:
    def verdicts(trial: Trial) -> tuple[np.ndarray, np.ndarray]:
        distances = trial.distances[:, 0]
        ranks = limits.verdicts(distances, trial.texture, tempered(distances, temperature), taxa)
        best = distances.argmin(axis=1)
        false = [(ranks == r) & (taxon[best] != taxon[trial.species]) for r, taxon in taxa.items()]
        return ranks, np.any(false, axis=0)

    ranks, false = verdicts(held)
    results = limits.claims(held.distances[:, 0], ranks, taxa, "species")
    true = np.arange(results.shape[1]) == held.species[:, None]
    related = taxa["genus"] == taxa["genus"][held.species][:, None]
    everywhere = np.ones((1, 1), bool)
    errors = {
        "false_verdict_on_held_species": (held, false[:, None], everywhere),
        "false_verdict_on_absent_species": (absent, verdicts(absent)[1][:, None], everywhere),
        "true_claim_called_inconsistent": (held, results == INCONSISTENT, true),
        "claim_of_another_genus_called_consistent": (held, results == CONSISTENT, ~related),
        "claim_of_a_relative_called_consistent": (held, results == CONSISTENT, related & ~true),
    }
    rates = {}
    for name, (trial, wrong, asked) in errors.items():
        asked = np.broadcast_to(asked, wrong.shape)
        if (rows := asked.any(axis=1)).any():
            weights = unit_weights(trial.units[rows])
            shares = (wrong & asked)[rows].sum(axis=1) / asked[rows].sum(axis=1)
            # These trees set the limits, and so flatter them. So one error more is imagined.
            rates[name] = float((weights @ shares + 1) / (weights.sum() + 1))
    return rates


def _of(distances: np.ndarray, taxon: np.ndarray, species: np.ndarray) -> np.ndarray:
    """For each query, the misfit of the taxon of one species."""
    return misfits(distances, taxon)[np.arange(len(species)), taxon[species]]


def _holds_relative(trial: Trial, genus: np.ndarray) -> np.ndarray:
    return ((genus == genus[trial.species][:, None]) & np.isfinite(trial.texture)).any(axis=1)
