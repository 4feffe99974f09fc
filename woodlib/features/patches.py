"""From a keypoint or a codeword back to the wood that it stands for."""

from collections.abc import Sequence

import cv2
import numpy as np

from woodlib.features.codebook import BagOfFeatures
from woodlib.features.table import FeatureTable

DESCRIBED = 6  # the side of the square that a descriptor covers, in keypoint diameters
_OFFSET = 0.25  # SIFT doubles the image first, which shifts every position by this much


def centres(places: np.ndarray) -> np.ndarray:
    """The x and y of keypoints, where whole numbers are the centres of pixels."""
    return places[..., :2] - _OFFSET


def patch(
    image: np.ndarray, place: np.ndarray, span: float = DESCRIBED, side: int = 48
) -> np.ndarray:
    """The square round a keypoint, `span` diameters wide, turned so that it points to the right."""
    step, angle = span * place[2] / side, np.radians(place[3])
    turn = step * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    corner = centres(place) - turn @ np.full(2, (side - 1) / 2)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    mapping = np.column_stack([turn, corner])
    square = cv2.warpAffine(image, mapping, (side, side), flags=flags, borderValue=0.5)
    return square.clip(0, 1)


def codeword_patches(
    keypoints: FeatureTable,
    bag: BagOfFeatures,
    histograms: np.ndarray,
    codewords: Sequence[int],
    count: int = 6,
    span: float = 8,
    seed: int = 0,
) -> dict[int, list[np.ndarray]]:
    """Up to `count` patches of each codeword, drawn at random from all its keypoints.

    They are not the best-looking ones, which would make a codeword seem purer than it is.
    The `histograms` say which images to open, and those are opened one at a time.
    """
    rng = np.random.default_rng(seed)
    patches: dict[int, list[np.ndarray]] = {int(codeword): [] for codeword in codewords}
    counts = np.ceil(histograms[:, list(patches)]).astype(np.int64)
    drawn = np.array([rng.multivariate_hypergeometric(n, min(count, n.sum())) for n in counts.T])
    for row in np.flatnonzero(drawn.any(axis=0)).tolist():
        found, image = keypoints.X[row].load(), keypoints.tile(row)
        nearest = bag.codewords(found)
        for codeword, number in zip(patches, drawn[:, row], strict=True):
            places = rng.permutation(found.places[nearest == codeword])[:number]
            patches[codeword] += [patch(image, place, span) for place in places]
    return patches
