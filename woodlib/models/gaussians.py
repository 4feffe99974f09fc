"""A Gaussian for each species, all of one shape: linear discriminant analysis as plain arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_ROWS_AT_A_TIME = 512


class Gaussians(NamedTuple):
    """`(features - origin) @ whitener` varies alike in all directions within a species."""

    origin: np.ndarray
    whitener: np.ndarray
    centres: np.ndarray  # of the species, whitened; NaN for a species without examples
    allowances: np.ndarray  # taken off the distance to each centre, for its own error

    def whiten(self, features: np.ndarray) -> np.ndarray:
        return (np.asarray(features, float) - self.origin) @ self.whitener

    def weighted(self, weight: float) -> "Gaussians":
        """The same model, with all its distances multiplied by `weight`."""
        gain = np.sqrt(weight)
        return Gaussians(
            self.origin, self.whitener * gain, self.centres * gain, self.allowances * weight
        )

    def distances(self, features: np.ndarray) -> np.ndarray:
        """From each row to each species: the squared Mahalanobis distance, per feature."""
        points = self.whiten(features)
        squares = (points**2).sum(axis=1)[:, None] + (self.centres**2).sum(axis=1)
        distances = (squares - 2 * points @ self.centres.T).clip(0) / points.shape[1]
        return np.where(np.isnan(distances), np.inf, distances - self.allowances)


def nearest_of_each(distances: np.ndarray, owners: np.ndarray, n_species: int) -> np.ndarray:
    """From distances to examples, whose species are `owners`, the least for each species."""
    least = np.full((n_species, len(distances)), np.inf)
    np.minimum.at(least, owners, distances.T)
    return least.T


def fit_gaussians(
    X: np.ndarray, species: np.ndarray, n_species: int, shrinkage: float
) -> Gaussians:
    """Fit to `X`, of shape (images, copies, features). `species` are numbers from 0.

    There are too few trees to measure the whole covariance. So, on standardised features, the
    share `shrinkage` of it is replaced by a sphere of the same size.
    """
    from scipy.linalg import cholesky, solve_triangular

    size = X.shape[-1]
    weights = 1 / np.bincount(species)[species]  # every species counts alike
    weights /= weights.sum()
    shares = np.bincount(species, weights, n_species)
    sums = np.zeros((n_species, size))
    np.add.at(sums, species, X.mean(axis=1, dtype=float) * weights[:, None])
    origin = sums.sum(axis=0)
    means = sums / np.where(shares > 0, shares, np.nan)[:, None]

    within = np.zeros((size, size))
    for start in range(0, len(X), _ROWS_AT_A_TIME):
        some = slice(start, start + _ROWS_AT_A_TIME)
        offsets = X[some] - means[species[some], None]
        offsets *= np.sqrt(weights[some] / X.shape[1])[:, None, None]
        flat = offsets.reshape(-1, size)
        within += flat.T @ flat

    variance = within.diagonal() + shares @ np.nan_to_num(means - origin) ** 2
    # A feature that never varied must not count without bound when it does.
    scale = np.sqrt(variance + 1e-3 * np.median(variance) + 1e-12)
    within /= np.outer(scale, scale)
    sphere = max(within.trace() / size, 1e-3) * np.eye(size)
    lower = cholesky((1 - shrinkage) * within + shrinkage * sphere, lower=True)
    whitener = solve_triangular(lower, np.diag(1 / scale), lower=True).T
    return Gaussians(origin, whitener, (means - origin) @ whitener, np.zeros(n_species))


def joined(parts: Sequence[Gaussians], votes: Sequence[float]) -> Gaussians:
    """One model of several kinds of features, in which each has its share of the say.

    Fitted as one, the kind with the most features would outvote the others. It finds the most
    differences between the training trees, and many of those are not differences of species.
    """
    from scipy.linalg import block_diag

    spreads = np.array([np.nansum(part.centres**2) + 1e-12 for part in parts])
    gains = np.sqrt(np.multiply(votes, spreads.sum() / spreads))
    return Gaussians(
        np.concatenate([part.origin for part in parts]),
        block_diag(*(part.whitener * gain for part, gain in zip(parts, gains, strict=True))),
        np.hstack([part.centres * gain for part, gain in zip(parts, gains, strict=True)]),
        parts[0].allowances,
    )


def pooled(distances: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of several planes' distances. NaN stands for a plane that a row lacks.

    A species that has no examples in one plane is judged by the others: it is given the middling
    distance there. A row that lacks every plane is at 0 from all species.
    """
    stack = np.array(distances)
    for plane in stack:
        unknown = np.isinf(plane)
        if unknown.any():
            rows = unknown.any(axis=-1)
            middle = np.ma.median(np.ma.masked_invalid(plane[rows]), axis=1).filled(np.nan)
            plane[rows] = np.where(unknown[rows], middle[:, None], plane[rows])
    return np.nansum(stack, axis=0) / (~np.isnan(stack)).sum(axis=0, dtype=stack.dtype).clip(1)


def fused(planes: np.ndarray) -> np.ndarray:
    """From each plane's distances in features, evidence and anatomy, to those of the query.

    The three kinds are along the last axis but one. The anatomy is added to the features.
    """
    both = pooled(list(planes[..., :2, :]))
    both[..., 0, :] += pooled(list(planes[..., 2, :])) / len(planes)
    return both
