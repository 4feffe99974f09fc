"""Finding what is not wood in an image: borders, a round field, scale bars and labels.

A lens blurs every edge in wood and a sensor adds noise, so what was drawn afterwards stands out:
it is level, of one grey, and ends from one pixel to the next.
"""

import math
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from woodlib.images import rescale
from woodlib.pixels import fractions

Box = tuple[slice, slice]
_LARGEST = 1600  # pixels a side; a larger image is reduced first
_SMALLEST = 48  # in a smaller image, wood cannot be told from a mark
_JPEG_BLOCK = 8  # pixels, over which an edge leaves ripples
_PLAIN = 12  # grey levels by which a plain surround may vary


def wood_box(image: np.ndarray, common: Sequence[float] = (0, 0, 0, 0)) -> Box:
    """The rows and columns of a grey image that hold only wood.

    `common` are the top, bottom, left and right fractions that the references all lost.

    >>> image = np.random.default_rng(0).uniform(0.3, 0.7, (200, 300))
    >>> image[180:184, 20:80] = 1
    >>> wood_box(image)
    (slice(0, 160, None), slice(0, 300, None))
    """
    return box_within(image.shape, find_margins(image), common)


def box_within(shape: Sequence[int], own: Sequence[float], common: Sequence[float]) -> Box:
    """What an image's `own` margins leave, cut to the place and size that the `common` ones do."""
    spans = []
    for side, at in zip(shape, (0, 2), strict=False):
        first, last = round(own[at] * side), round((1 - own[at + 1]) * side)
        start, stop = round(common[at] * side), round((1 - common[at + 1]) * side)
        size = min(stop - start, last - first)
        start = min(max(start, first), last - size)
        spans.append(slice(start, start + size))
    return spans[0], spans[1]


def find_margins(image: np.ndarray) -> tuple[float, ...]:
    """The fractions to cut from the top, bottom, left and right, so that only wood is left."""
    grey = image if image.dtype == np.uint8 else cv2.convertScaleAbs(fractions(image), alpha=255)
    grey = rescale(grey, 1 / math.ceil(max(grey.shape) / _LARGEST))
    ends = np.repeat(grey.shape, 2)
    box = ends * [0, 1, 0, 1]
    for cut in (_inside_border, _inside_field, _beside_marks):
        part = np.ascontiguousarray(grey[box[0] : box[1], box[2] : box[3]])
        if min(part.shape) < _SMALLEST:
            break
        inner = box[[0, 0, 2, 2]] + cut(part)
        # What would leave next to nothing is no picture of wood with a mark on it.
        if (inner[1::2] - inner[::2] >= ends[::2] / 5).all():
            box = inner
    return tuple(abs(box / ends - [0, 1, 0, 1]).tolist())


def _inside_border(grey: np.ndarray) -> list[int]:
    """Inside the rows and columns at the edges that are plain from end to end."""
    box = []
    for axis in (1, 0):
        varied = np.flatnonzero(np.ptp(grey, axis=axis) > _PLAIN)
        side = grey.shape[1 - axis]
        first, last = (varied[0], varied[-1] + 1) if len(varied) else (0, side)
        # A fibre's lumen can run down a whole edge, but it has noise, and a drawn line has none.
        drawn = [np.ptp(grey.take(end, 1 - axis)) <= 2 for end in (0, -1)]
        cuts = [
            cut + _JPEG_BLOCK if cut > (0 if sure else 0.04 * side) else 0
            for cut, sure in zip((first, side - last), drawn, strict=True)
        ]
        box += [cuts[0], side - cuts[1]]
    return box


def _inside_field(grey: np.ndarray) -> list[int]:
    """Inside a convex field, such as an eyepiece's, that leaves two or more corners plain."""
    height, width = grey.shape
    whole = [0, height, 0, width]
    corners = np.array([grey[::y, ::x][:4, :4].ravel() for y in (1, -1) for x in (1, -1)], int)
    levels = corners[np.ptp(corners, axis=1) <= _PLAIN].mean(axis=1)
    if len(levels) < 2 or np.ptp(levels) > _PLAIN:
        return whole
    lit = cv2.medianBlur((abs(grey - np.float32(levels.mean())) > _PLAIN).astype(np.uint8), 5)
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return whole
    hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
    field = cv2.fillConvexPoly(np.zeros_like(lit), hull, 1)
    outside = field == 0
    rim = (cv2.dilate(1 - field, np.ones((9, 9), np.uint8)) & field) > 0
    # Round a vessel that lies in a corner, the wood is concave and leaves the rim empty.
    if outside.mean() < 0.01 or lit[outside].mean() > 0.1 or lit[rim].mean() < 0.6:
        return whole
    left, top, across, down = cv2.boundingRect(hull)
    middle, half = np.array([left + across / 2, top + down / 2]), np.array([across, down]) / 2
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    clear = 0.03 * min(across, down)  # the rim of a field is dim and soft
    while half.min() > 1 and any(
        cv2.pointPolygonTest(hull, corner, True) < clear for corner in middle + signs * half
    ):
        half *= 0.99
    return [int(middle[axis] + sign * half[axis]) for axis in (1, 0) for sign in (-1, 1)]


def _beside_marks(grey: np.ndarray) -> list[int]:
    """The tallest band of rows without a mark, and within it the widest band of columns."""
    length = max(24, round(0.04 * max(grey.shape)))
    caption = max(20, round(0.07 * min(grey.shape)))  # how far a bar's ticks and text may reach
    darkest, brightest = np.percentile(grey[::3, ::3], [2, 98])
    wood = darkest - 20, brightest + 20
    rows = _widened(_drawn_edges(grey, length, wood), caption) | _widened(_writing(grey, wood), 4)
    top, bottom = _longest_run(~rows)
    if not bottom:
        return [0, len(grey), 0, grey.shape[1]]
    # Rays and fibres are upright lines too, so an upright bar has to be longer.
    columns = _drawn_edges(cv2.transpose(grey[top:bottom]), 2 * length, wood)
    return [top, bottom, *_longest_run(~_widened(columns, 2 * caption))]


def _drawn_edges(grey: np.ndarray, length: int, wood: tuple[float, float]) -> np.ndarray:
    """Which rows hold `length` pixels of one grey that give way at once to other rows' greys."""
    found = np.zeros(len(grey), bool)
    if min(grey.shape) <= length:
        return found
    inner = np.s_[:, length // 2 : -length // 2]
    spreads = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((1, length), np.uint8))[inner]
    means = cv2.blur(grey, (length, 1))[inner]
    for way in (1, -1):
        mean, spread = means[::way], spreads[::way]
        y, x = np.nonzero((spread[1:-4] <= 30) & (cv2.absdiff(mean[1:-4], mean[3:-2]) >= 30))
        behind, ink, *ahead = (mean[y + step, x].astype(int) for step in range(6))
        fading = np.maximum(0, np.sign(ink - ahead[1]) * (behind - ink))
        sharp, soft = (
            abs(ink - a) - 2 * np.maximum(abs(a - b), abs(a - c)) - 2 * fading
            for a, b, c in (ahead[:3], ahead[1:])
        )
        # The less else marks it out as ink, the more abrupt it has to be.
        drawn = (spread[y + 1, x] <= 2) & (sharp >= 40)
        drawn |= ((ink < wood[0]) | (ink > wood[1])) & (sharp >= 50)
        drawn |= ((ink <= 12) | (ink >= 245)) & (sharp >= 75)
        drawn |= ((ink < min(wood[0], 7)) | (ink > wood[1] + 20)) & (
            soft >= 60
        )  # resized since it was drawn
        # Where many rows are nearly as abrupt, they are rays or fibres.
        by_row = np.zeros(len(grey))
        np.maximum.at(by_row, y, np.maximum(sharp, soft))
        drawn &= np.maximum(sharp, soft) > 1.5 * np.sort(by_row)[-10]
        found[::way][y[drawn] + 1] = True
    return found


def _writing(grey: np.ndarray, wood: tuple[float, float]) -> np.ndarray:
    """Which rows hold several letters in black or white, side by side on one line."""
    found = np.zeros(len(grey), bool)
    for ink in (grey <= np.clip(wood[0], 10, 60), grey >= np.clip(wood[1], 180, 245)):
        # Among white lumina or black pores, chance lines up more of them.
        needed = 3 if np.count_nonzero(ink) < 0.02 * ink.size else 5
        if not ink.any():
            continue
        _, labels, stats, _ = cv2.connectedComponentsWithStats(ink.view(np.uint8))
        left, top, width, height, area = stats.T
        # A letter is made of strokes, so little of it is far from its outline, unlike a lumen.
        inner = cv2.erode(ink.view(np.uint8), np.ones((4, 4), np.uint8)).view(bool)
        letters = np.bincount(labels[inner], minlength=len(area)) <= area * height / 150
        letters &= (height >= 7) & (width >= 0.3 * height) & (width <= 1.3 * height)
        letters &= area <= 0.7 * width * height
        lines = Counter(zip(top[letters].tolist(), height[letters].tolist(), strict=True))
        for line, tall in (line for line, count in lines.items() if count >= needed):
            lefts = np.sort(left[letters & (top == line) & (height == tall)])
            if (lefts[needed - 1 :] - lefts[: 1 - needed] <= 1.5 * needed * tall).any():
                found[max(0, line - tall // 2) : line + 3 * tall // 2] = True
    return found


def _widened(flags: np.ndarray, reach: int) -> np.ndarray:
    return np.convolve(flags, np.ones(2 * reach + 1))[reach:-reach] > 0


def _longest_run(free: np.ndarray) -> tuple[int, int]:
    runs = np.flatnonzero(np.diff(free, prepend=False, append=False)).reshape(-1, 2).tolist()
    start, stop = max(runs, key=lambda run: run[1] - run[0], default=(0, 0))
    return start, stop
