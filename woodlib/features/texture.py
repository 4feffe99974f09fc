"""The `texture` features of an upright image, and of perturbed copies of it."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from woodlib.features.lpq import decorrelation, kernels, lpq
from woodlib.features.structure import arrangement, granulometry, pyramid
from woodlib.features.upright import turn, upright
from woodlib.images import blur, rescale
from woodlib.pixels import fractions

LEVELS = 3
WINDOWS = (3, 7)
# The length of each part of a row, and its share of the vote: LPQ, arrangement, granulometry.
PARTS = ((384, 0.5), (252, 0.25), (72, 0.25))


@lru_cache(maxsize=2)
def _noise(shape: tuple[int, ...]) -> np.ndarray:
    return 0.02 * np.random.default_rng(0).standard_normal(shape, np.float32)


# Each imitates a way in which the next tree, slide or photograph may differ.
PERTURBATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "blurred": lambda image: blur(image, 0.8),
    "smaller": lambda image: rescale(image, 0.8),
    "larger": lambda image: rescale(image, 1.25),
    "tilted": lambda image: turn(image, 6),
    "set upright": lambda image: turn(turn(image, 15), -15),
    "noisy": lambda image: image + _noise(image.shape),
    "paler": lambda image: np.sqrt(image.clip(0)),
    "darker": lambda image: image * np.sqrt(image.clip(0)),
}


def texture(image: np.ndarray, copies: bool = True) -> np.ndarray:
    """A row of features for the upright image and, for training, one for each perturbed copy.

    >>> texture(np.random.default_rng(0).random((64, 64), "f4")).shape
    (9, 708)
    """
    image = upright(fractions(image))
    perturbed = (perturb(image) for perturb in PERTURBATIONS.values() if copies)
    return np.array([describe(image), *map(describe, perturbed)], np.float32)


def describe(image: np.ndarray) -> np.ndarray:
    """One row of features, of the image as it lies."""
    return np.concatenate([multiscale_lpq(image), arrangement(image), granulometry(image)])


def multiscale_lpq(image: np.ndarray, levels: int = LEVELS) -> np.ndarray:
    """`mirrored_lpq` for each window, on each level of a pyramid.

    The square root keeps common codes from drowning rare ones.
    """
    scales = pyramid(image, levels)
    return np.sqrt([mirrored_lpq(level, window) for level in scales for window in WINDOWS]).ravel()


def mirrored_lpq(image: np.ndarray, window: int) -> np.ndarray:
    """The LPQ histogram, with each four codes that are mirror images in one bin: 64 bins.

    It holds what the mean histogram of the image's four mirror images holds, at a quarter of the
    cost. An image that is smaller than the window gives zeros.
    """
    if min(image.shape) < window:
        return np.zeros(64)
    return np.bincount(mirror_bins(window), lpq(image, window))


@cache
def mirror_bins(window: int) -> np.ndarray:
    """The bin of each of the 256 codes.

    A mirror turns each of the eight filters into one of the eight or its negative, to within 1%.
    So mirroring an image swaps and flips the same bits in every code.
    """
    filters = np.tensordot(decorrelation(window), kernels(window), 1)
    filters /= np.linalg.norm(filters, axis=(1, 2), keepdims=True)
    signs = np.where(np.arange(256)[:, None] >> np.arange(8) & 1, 1, -1)
    twins = []
    for axes in ((), 1, 2, (1, 2)):
        overlap = np.tensordot(filters, np.flip(filters, axes), ([1, 2], [1, 2]))
        twins.append((signs @ overlap > 0) @ 2 ** np.arange(8))
    return np.unique(np.min(twins, axis=0), return_inverse=True)[1]
