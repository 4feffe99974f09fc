"""Two descriptions of what LPQ, which keeps only signs, leaves out: sizes and arrangement."""

from collections.abc import Iterator

import cv2
import numpy as np

OCTAVES = 4
_SIDES = (3, 5, 9)  # pixels
_SIEVES = [[np.ones(shape, "u1") for shape in ((n, n), (1, n), (n, 1))] for n in _SIDES]
_PAIRS = np.triu_indices(8, 1)  # among seven maps and the image
_SLOPES = ((1, 0), (0, 1))


def pyramid(image: np.ndarray, levels: int) -> Iterator[np.ndarray]:
    """The image, then smoothed and halved again and again."""
    for level in range(levels):
        image = cv2.pyrDown(image) if level else image
        yield image


def granulometry(image: np.ndarray) -> np.ndarray:
    """How much of the image is bright, or dark, detail of each size and shape: 72 numbers.

    An opening wipes out whatever bright thing a sieve does not fit into, and a closing whatever
    dark thing. Squares size the vessels, and lines the rays and bands. The grey levels are first
    replaced by their ranks, so the strength of the stain does not count.
    """
    ranks = cv2.equalizeHist(cv2.convertScaleAbs(image.clip(0), alpha=255))
    means = [
        [cv2.mean(level)[0]]
        + [cv2.mean(cv2.morphologyEx(level, sift, sieve))[0] for sieve in sieves]
        for level in pyramid(ranks, OCTAVES)
        for sift in (cv2.MORPH_OPEN, cv2.MORPH_CLOSE)
        for sieves in zip(*_SIEVES, strict=True)
    ]
    return np.sqrt(np.abs(np.diff(means)) / 255).ravel()


def arrangement(image: np.ndarray) -> np.ndarray:
    """How edges and lines are spread over the image, and which come together: 252 numbers.

    At each octave, seven maps show the strength of edges, corners, and dark and bright lines.
    A map that changes a lot means that its detail comes in patches, as in parenchyma bands or
    latewood. This is a plain form of the second layer of a scattering transform.
    """
    numbers: list[float] = []
    for octave, level in enumerate(pyramid(image, OCTAVES)):
        if octave == 0:  # the others have been smoothed by the pyramid
            level = cv2.GaussianBlur(level, (0, 0), 1)
        maps = [np.abs(_slope(level, order)) for order in (*_SLOPES, (1, 1))]
        for order in ((2, 0), (0, 2)):
            curvature = _slope(level, order)
            maps += [np.maximum(curvature, 0), np.maximum(-curvature, 0)]
        maps = [cv2.pyrDown(strength) for strength in maps]
        for strength in maps:
            mean = cv2.mean(strength)[0] + 1e-4
            numbers += [
                np.log(cv2.norm(_slope(coarse, order), cv2.NORM_L1) / coarse.size / mean + 1e-3)
                for coarse in pyramid(strength, OCTAVES - octave)
                for order in _SLOPES
            ]
        numbers += _correlations([*map(np.sqrt, maps), cv2.pyrDown(level)])
    return np.array(numbers)


def _slope(image: np.ndarray, order: tuple[int, int]) -> np.ndarray:
    return cv2.Sobel(image, cv2.CV_32F, *order)


def _correlations(maps: list[np.ndarray]) -> list[float]:
    """Of each pair. `np.corrcoef` would give NaN for a blank image."""
    rows = np.reshape(maps, (len(maps), -1))
    rows -= rows.mean(axis=1, keepdims=True)
    products = rows @ rows.T
    lengths = np.sqrt(products.diagonal()) + 1e-6
    return list((products / np.outer(lengths, lengths))[_PAIRS])
