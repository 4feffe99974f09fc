"""From distances to probabilities, candidate sets and the unfamiliar flag.

All three are set by what models said about trees that they had not seen. Each tree counts once,
however many images it has.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

FALSE_ALARMS = (0.02, 0.05)  # the shares of held-out images that features and evidence may flag
MOST_WHEN_UNFAMILIAR = 0.4  # the highest probability that a flagged answer gives a species
VESSELS = "vessels"  # in a `situation`, as if it were a plane: they could be measured
_QUANTILES = 1000


class Odds(NamedTuple):
    """For each row: a probability and a place in the set for each species, and its strangeness."""

    probabilities: np.ndarray
    in_set: np.ndarray
    strangeness: np.ndarray  # in the features and in the evidence; above 1 is unfamiliar


class Calibration(NamedTuple):
    temperature: float
    truth: np.ndarray  # even quantiles of the probability that held-out rows gave their species
    limits: np.ndarray  # of the distances in the features and in the evidence
    units: int = 0  # the trees that they are from; format 1 counted each row as one

    def probabilities(self, distances: np.ndarray) -> np.ndarray:
        return tempered(distances, self.temperature)

    def judge(self, distances: np.ndarray, level: float = 0.9) -> Odds:
        """`distances` has the shape (rows, 2, species): in the features, and in the evidence."""
        probabilities = self.probabilities(distances[:, 0])
        in_set = probabilities >= conformal_threshold(self.truth, level, self.units)
        in_set[np.arange(len(in_set)), probabilities.argmax(axis=1)] = True
        strangeness = _to_the_best(distances) / self.limits
        for row in np.flatnonzero((most := strangeness.max(axis=1)) > 1):
            probabilities[row] = _doubted(distances[row, 0], self.temperature, most[row])
            order = np.argsort(-probabilities[row], kind="stable")
            enough = np.searchsorted(probabilities[row, order].cumsum(), level) + 1
            in_set[row, order[: max(2, enough)]] = True
        return Odds(probabilities, in_set, strangeness)


def situation(planes: Sequence[str], several: bool = False) -> str:
    """The name of what a query supplies. Each has a calibration of its own.

    >>> situation(["radial", "transverse"], several=True)
    'radial+transverse+repeats'
    """
    return "+".join([*sorted(planes), *["repeats"] * several])


def calibrate(distances: np.ndarray, species: np.ndarray, units: np.ndarray) -> Calibration:
    """Fit to the held-out `distances` of rows whose true species and trees (`units`) are known."""

    def quantile(values: np.ndarray, share: Any) -> np.ndarray:
        return np.quantile(values, share, weights=unit_weights(units), method="inverted_cdf")

    temperature = fit_temperature(distances[:, 0], species, units)
    given = tempered(distances[:, 0], temperature)[np.arange(len(species)), species]
    truth = quantile(given, np.arange(_QUANTILES) / _QUANTILES)
    kinds = zip(_to_the_best(distances).T, FALSE_ALARMS, strict=True)
    limits = [quantile(kind, 1 - share) for kind, share in kinds]
    return Calibration(temperature, truth, np.clip(limits, 1e-9, None), len(np.unique(units)))


def unit_weights(units: np.ndarray) -> np.ndarray:
    """A weight for each row, such that those of a tree add up to 1.

    >>> unit_weights(np.array([7, 7, 3]))
    array([0.5, 0.5, 1. ])
    """
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    return 1 / sizes[unit]


def tempered(distances: np.ndarray, temperature: float) -> np.ndarray:
    """Probabilities that fall off with distance: the higher the temperature, the more slowly.

    >>> tempered(np.array([1.0, 2.0]), 1).round(2), tempered(np.array([1.0, 2.0]), 10).round(2)
    (array([0.73, 0.27]), array([0.52, 0.48]))
    """
    odds = np.exp((distances.min(axis=-1, keepdims=True) - distances) / temperature)
    return odds / odds.sum(axis=-1, keepdims=True)


def fit_temperature(distances: np.ndarray, species: np.ndarray, units: np.ndarray) -> float:
    """The temperature at which the mean confidence equals the accuracy, over the trees.

    One imagined tree more, half of it wrong, keeps a few lucky trees from giving certainty.
    """
    weights = unit_weights(units)
    right = weights @ (distances.argmin(axis=1) == species)
    return _temperature_for(distances, (right + 0.5) / (weights.sum() + 1), weights)


def conformal_threshold(truth: np.ndarray, level: float, units: int = 0) -> float:
    """The probability that a new tree's true species reaches, with a chance of at least `level`.

    `truth` is sorted, and stands for n trees: `units`, or else one a value. The new tree is one of
    n + 1, and may be the worst. The others may miss what is then left of the share 1 - `level`.
    With too few trees nothing is left: the threshold is 0, and the set holds every species.

    >>> conformal_threshold(np.arange(1, 20) / 20, 0.9), conformal_threshold(np.ones(99), 0.9, 5)
    (0.1, 0.0)
    """
    n = units or len(truth)
    may_miss = (n + 1) * (1 - level) - 1 + 1e-9
    return (
        float(truth[min(int(may_miss / n * len(truth)), len(truth) - 1)]) if may_miss > 0 else 0.0
    )


def _temperature_for(
    distances: np.ndarray, confidence: float, weights: np.ndarray | None = None
) -> float:
    """Confidence falls as the temperature rises, so halving an interval finds it."""
    low, high = -12.0, 20.0
    for _ in range(30):
        middle = (low + high) / 2
        best = tempered(distances, math.exp(middle)).max(axis=-1)
        too_sure = np.average(best, weights=weights) > confidence
        low, high = (middle, high) if too_sure else (low, middle)
    return math.exp(high)


def _to_the_best(distances: np.ndarray) -> np.ndarray:
    """Both distances to the species that would be named: is the picture like its references?"""
    return distances[np.arange(len(distances)), :, distances[:, 0].argmin(axis=1)]


def _doubted(distances: np.ndarray, temperature: float, strangeness: float) -> np.ndarray:
    """The same ranking with little confidence: the stranger the picture, the nearer to chance."""
    chance = 1 / len(distances)
    most = chance + max(MOST_WHEN_UNFAMILIAR - chance, 0.01) / strangeness
    return tempered(distances, max(temperature, _temperature_for(distances, most)))
