"""Finding images that show the same piece of wood: copies, and fields that overlap.

Keypoints nominate a few partners for each image, and only those pairs are compared in pixels.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from woodlib.images import rescale, stretch
from woodlib.parallel import run_all

SIDE = 128  # of a sketch: coarse enough to outlast JPEG and resizing
_KEYPOINT_SIDE = 96  # finer keypoints would cost much, and be passed over
KEYPOINTS = 150
PARTNERS = 4  # nominated by each image
_TABLES, _BITS, _WINDOW = 12, 32, 2  # of the search for like keypoints
_NEAR = 0.3  # between the unit-length descriptors of one spot in two images
_AGREEING = 5  # keypoints that one placement must explain
CERTAIN = 12  # of those. Among 24,000 images of fibres, chance made six agree.
_ALIKE = 0.55  # the correlation of detail, in most of the shared field


class Sketch(NamedTuple):
    """All that is needed of an image to recognise it."""

    pixels: np.ndarray
    points: np.ndarray
    descriptors: np.ndarray


def sketch(grey: np.ndarray) -> Sketch:
    small = rescale(grey, min(1, SIDE / np.sqrt(grey.size)))
    pixels = cv2.convertScaleAbs(stretch(small), alpha=255)
    coarse = rescale(pixels, min(1, _KEYPOINT_SIDE / np.sqrt(pixels.size)))
    points, found = cv2.SIFT.create(contrastThreshold=0.02).detectAndCompute(coarse, None)
    # Large keypoints are still there in a copy of another size.
    best = np.argsort([-point.response * point.size**2 for point in points])[:KEYPOINTS]
    cells = np.reshape(found if points else [], (-1, 4, 4, 8))[best]
    # A mirror reverses a descriptor's rows and its angles. Their sum is blind to mirrors.
    folded = (cells + cells[:, ::-1, :, -np.arange(8)])[:, :2].reshape(-1, 64) / 2
    places = np.array([points[at].pt for at in best], np.float32).reshape(-1, 2)
    places = (places + 0.5) * np.divide(pixels.shape, coarse.shape, dtype=np.float32)[::-1] - 0.5
    return Sketch(pixels, places, folded.astype(np.uint8))


def find_copies(
    count: int, sketch_of: Callable[[int], Sketch], n_jobs: int = -1
) -> dict[tuple[int, int], int]:
    """The pairs, among `count` images, that share wood, and how many keypoints say so."""
    pairs = _nominate([sketch_of(image).descriptors for image in range(count)])

    def compare(pair: tuple[int, int]) -> int:
        return shared_keypoints(*map(sketch_of, pair))

    counts = run_all(compare, pairs, n_jobs, "Looking for copies", threads=True, batch=64)
    return {pair: shared for pair, shared in zip(pairs, counts, strict=True) if shared}


def shared_keypoints(one: Sketch, other: Sketch) -> int:
    """0, unless one image, moved, turned, resized and perhaps mirrored, lies on the other."""
    if min(len(one.points), len(other.points)) < _AGREEING:
        return 0
    matches = cv2.BFMatcher(crossCheck=True).match(_unit(one.descriptors), _unit(other.descriptors))
    close = [(m.queryIdx, m.trainIdx) for m in matches if m.distance < 1.5 * _NEAR]
    if len(close) < _AGREEING:
        return 0
    ours, theirs = np.transpose(close)
    for mirror in np.array([[1, 1], [-1, 1]], np.float32):
        placement, agreeing = cv2.estimateAffinePartial2D(
            one.points[ours] * mirror, other.points[theirs], ransacReprojThreshold=1.5, maxIters=500
        )
        if agreeing.sum() >= _AGREEING and 0.2 < np.hypot(*placement[0, :2]) < 5:
            placement[:, :2] *= mirror
            if _likeness(one.pixels, other.pixels, placement) > _ALIKE:
                return int(agreeing.sum())
    return 0


def _likeness(one: np.ndarray, other: np.ndarray, placement: np.ndarray) -> float:
    """The median of local correlations: a shared label or speck of dust is too small to count."""
    if abs(np.linalg.det(placement[:, :2])) > 1:  # compare at the coarser of the two scales
        one, other, placement = other, one, cv2.invertAffineTransform(placement)
    size, scale = other.shape[::-1], np.hypot(*placement[0, :2])
    covered = cv2.warpAffine(np.ones_like(one), placement, size, flags=cv2.INTER_NEAREST)
    shared = cv2.erode(covered, np.ones((9, 9), np.uint8)) > 0
    if shared.sum() < 0.05 * shared.size:
        return 0
    a, b = cv2.warpAffine(_detail(one, 1 / scale), placement, size), _detail(other, 1)
    ab, aa, bb = (cv2.blur(product, (15, 15))[shared] for product in (a * b, a * a, b * b))
    return float(np.median(ab / np.sqrt(abs(aa * bb) + 1)))


def _detail(pixels: np.ndarray, size: float) -> np.ndarray:
    fine, coarse = (cv2.GaussianBlur(pixels.astype("f4"), (0, 0), s * size) for s in (0.8, 2))
    return fine - coarse


def _unit(descriptors: np.ndarray) -> np.ndarray:
    return np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True, dtype="f4").clip(1))


def _nominate(each: Sequence[np.ndarray]) -> list[tuple[int, int]]:
    """For each image, the others that hold the nearest match of most of its keypoints.

    Sorted by the sides of random planes that they lie on, like descriptors end up side by side.
    """
    owner = np.repeat(np.arange(len(each)), [len(some) for some in each])
    if not len(owner):
        return []
    unit = np.concatenate([(255 * _unit(some)).astype(np.uint8) for some in each])
    blocks = [slice(start, start + 2**16) for start in range(0, len(unit), 2**16)]
    middle = unit.mean(axis=0).astype("f4")
    nearest, gap = np.full(len(unit), -1), np.full(len(unit), (255 * _NEAR) ** 2)
    for planes in np.random.default_rng(0).standard_normal((_TABLES, 64, _BITS), np.float32):
        sides = np.concatenate([np.packbits((unit[at] - middle) @ planes > 0) for at in blocks])
        order = np.argsort(sides.view(">u4"), kind="stable")
        for step in range(1, _WINDOW + 1):
            for at in blocks:
                a, b = order[:-step][at], order[step:][at]
                difference = unit[a].astype("f4") - unit[b]
                squared = np.einsum("ij,ij->i", difference, difference)
                for this, that in ((a, b), (b, a)):
                    better = (squared < gap[this]) & (owner[a] != owner[b])
                    nearest[this[better]], gap[this[better]] = owner[that[better]], squared[better]
    pairs = set()
    ends = np.cumsum([len(some) for some in each])[:-1]
    for image, (found, gaps) in enumerate(
        zip(np.split(nearest, ends), np.split(gap, ends), strict=True)
    ):
        others, which, votes = np.unique(found[found >= 0], return_inverse=True, return_counts=True)
        weights = np.bincount(which, 1 / (gaps[found >= 0] + 100)) * (votes > 1)
        for best in np.argsort(-weights, kind="stable")[: min(PARTNERS, np.count_nonzero(weights))]:
            pairs.add((min(image, int(others[best])), max(image, int(others[best]))))
    return sorted(pairs)
