"""From a mask to round regions, and from regions to their shapes. Lengths are in pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from woodlib.compiled import compiled


class Shapes(NamedTuple):
    """One value for each label. Entry 0 is the background's, and means nothing."""

    x: np.ndarray
    y: np.ndarray
    tangential: np.ndarray  # the same place, on axes that lean as the rays do
    radial: np.ndarray
    area: np.ndarray
    across: np.ndarray  # the diameter across the rays
    along: np.ndarray
    narrowest: np.ndarray
    longest: np.ndarray
    ovalness: np.ndarray  # 1 for an ellipse, 0.95 for a square or half a disc, less if ragged
    corner: np.ndarray  # left and top
    box: np.ndarray  # width and height
    cut: np.ndarray  # by the edge of the image
    mean: np.ndarray  # of the image
    peak: np.ndarray

    def window(self, label: int, scale: int = 1) -> tuple[slice, slice]:
        (left, top), (width, height) = scale * self.corner[label], scale * self.box[label]
        return slice(top, top + height), slice(left, left + width)


def disc(diameter: int) -> np.ndarray:
    offsets = np.arange(diameter) - (diameter - 1) / 2
    return (np.hypot(offsets, offsets[:, None]) <= diameter / 2).astype(np.uint8)


def split_at_waists(mask: np.ndarray, waist: float = 0.8) -> np.ndarray:
    """Label a mask by a watershed on its distance transform.

    A region is parted where it narrows to the share `waist` of its narrower half.
    """
    padded = np.pad(mask.astype(np.uint8), 1, mode="edge")
    depth = cv2.distanceTransform(padded, cv2.DIST_L2, 5).clip(0, 8000)
    depth[[0, -1]] = depth[:, [0, -1]] = 0
    inside = np.flatnonzero(depth > 0)
    # Whole numbers of 16 bits are sorted in linear time.
    order = inside[np.argsort((-4 * depth.ravel()[inside]).astype(np.int16), kind="stable")]
    labels = np.zeros(depth.shape, np.int32)
    parents = np.zeros(len(order) + 1, np.int32)
    peaks = np.zeros(len(parents))
    _flood(depth.ravel(), order, depth.shape[1], waist, labels.ravel(), parents, peaks)
    return np.ascontiguousarray(labels[1:-1, 1:-1])


@compiled
def _flood(
    depth: np.ndarray,
    order: np.ndarray,
    width: int,
    waist: float,
    labels: np.ndarray,
    parents: np.ndarray,
    peaks: np.ndarray,
) -> None:
    """From the deepest pixel outwards, each joins its deepest neighbour or starts a basin."""
    count = 0
    for pixel in order:
        own, deepest = 0, 0.0
        for step in (-1, 1, -width, width):
            other = labels[pixel + step]
            while parents[other] != other:
                other = parents[other]
            if other == 0:
                continue
            if own and own != other:
                first, last = min(own, other), max(own, other)
                if depth[pixel] >= min(waist * peaks[last], peaks[last] - 0.7):
                    parents[last] = own = other = first
            if depth[pixel + step] > deepest:
                own, deepest = other, depth[pixel + step]
        if own == 0:
            count += 1
            own = parents[count] = count
            peaks[own] = depth[pixel]
        labels[pixel] = own
    # Basins are numbered afresh, without gaps. A parent always comes before its children.
    regions = 0
    for basin in range(1, count + 1):
        regions += parents[basin] == basin
        parents[basin] = regions if parents[basin] == basin else parents[parents[basin]]
    for pixel in order:
        labels[pixel] = parents[labels[pixel]]


def shapes_of(labels: np.ndarray, image: np.ndarray, lean: float = 0) -> Shapes:
    """Diameters are those of the ellipse with the same moments. The rays `lean` in degrees."""
    count = labels.max() + 1
    sums, extremes = np.zeros((count, 7)), np.full((count, 5), -(10**9))
    _add_up(labels, image, sums, extremes)
    area = sums[:, 0].clip(1)
    x, y, xx, yy, xy, mean = sums[:, 1:].T / area
    xx, yy, xy = xx - x * x + 1 / 12, yy - y * y + 1 / 12, xy - x * y  # a pixel's own is 1/12
    middle, gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    swing = (xx - yy) / 2 * np.cos(np.radians(2 * lean)) + xy * np.sin(np.radians(2 * lean))
    across, along, narrowest, longest = 4 * np.sqrt(middle + [swing, -swing, -gap, gap])
    ovalness = sums[:, 0] / (np.pi / 4 * narrowest * longest)
    first, last = -extremes[:, :2], extremes[:, 2:4]
    cut = ((first == 0) | (last + 1 == labels.shape[::-1])).any(axis=1)
    turned = (x + 1j * y) * np.exp(-1j * np.radians(lean))
    place, size = (x, y, turned.real, turned.imag), (area, across, along, narrowest, longest)
    return Shapes(*place, *size, ovalness, first, last - first + 1, cut, mean, extremes[:, 4])


@compiled
def _add_up(labels: np.ndarray, image: np.ndarray, sums: np.ndarray, extremes: np.ndarray) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            own, level = labels[y, x], image[y, x] + 0  # as wide a number as x and y
            if own:
                for at, value in enumerate((1, x, y, x * x, y * y, x * y, level)):
                    sums[own, at] += value
                for at, value in enumerate((-x, -y, x, y, level)):
                    extremes[own, at] = max(extremes[own, at], value)


def gaps(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of labels that follow one another in a row or column, and the gap between them."""
    pairs, lengths = [], []
    for lines in (labels, cv2.transpose(labels)):
        places = np.flatnonzero(lines > 0)
        own = lines.ravel()[places]
        last = np.flatnonzero(own[1:] != own[:-1])
        last = last[places[last] // lines.shape[1] == places[last + 1] // lines.shape[1]]
        pairs.append(np.sort(np.column_stack([own[last], own[last + 1]])))
        lengths.append(places[last + 1] - places[last] - 1)
    return np.vstack(pairs), np.concatenate(lengths)
