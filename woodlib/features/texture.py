"""The `texture` features: LPQ of the upright image at three scales, and of perturbed copies."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from woodlib.features.lpq import decorrelation, kernels, lpq
from woodlib.features.upright import turn, upright
from woodlib.images import rescale

LEVELS = 3
WINDOWS = (3, 7)

# Each imitates a way in which the next tree, slide or photograph may differ.
PERTURBATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 0.8),
    "smaller": lambda image: rescale(image, 0.8),
    "larger": lambda image: rescale(image, 1.25),
    "tilted": lambda image: turn(image, 6),
    "noisy": lambda image: image + 0.02 * _noise(image.shape),
}


def texture(image: np.ndarray) -> np.ndarray:
    """A row of features for the upright image, and one for each of its perturbed copies."""
    image = upright(image)
    copies = [image, *(perturb(image) for perturb in PERTURBATIONS.values())]
    return np.array([multiscale_lpq(copy) for copy in copies], np.float32)


def multiscale_lpq(image: np.ndarray, levels: int = LEVELS) -> np.ndarray:
    """The square root of `mirrored_lpq`, for each window on each level of a Gaussian pyramid."""
    histograms = []
    for _ in range(levels):
        histograms += [mirrored_lpq(image, window) for window in WINDOWS]
        image = cv2.pyrDown(image)
    return np.sqrt(np.concatenate(histograms))


def mirrored_lpq(image: np.ndarray, window: int) -> np.ndarray:
    """The LPQ histogram of the image's four mirror images together."""
    if min(image.shape) < window:
        return np.zeros(64)
    return np.bincount(mirror_bins(window), lpq(image, window))


@cache
def mirror_bins(window: int) -> np.ndarray:
    filters = np.tensordot(decorrelation(window), kernels(window), 1)
    across, down = (
        int(((filters * np.flip(filters, axis)).sum(axis=(1, 2)) < 0) @ 2 ** np.arange(8))
        for axis in (2, 1)
    )
    twins = np.arange(256)[:, None] ^ [0, across, down, across ^ down]
    return np.unique(twins.min(axis=1), return_inverse=True)[1]


def _noise(shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)
