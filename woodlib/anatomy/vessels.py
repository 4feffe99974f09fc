"""Finding the vessels: the wide, clear, oval holes of a transverse section."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from woodlib.anatomy.levels import GROUND, PIXEL, WHITE, even_focus
from woodlib.anatomy.regions import Shapes, disc, gaps, shapes_of, split_at_waists

EDGE = (GROUND + WHITE) // 2
FAINTEST_WALL = 9  # grey levels
# The rest are in µm.
NARROWEST = 23  # the lumens of fibres are narrower
WIDEST_PARENCHYMA = 34
WIDEST_OIL_CELL = 72
BAND = 50  # along the rays
STRIP = 2500  # across them. A growth ring is about straight over this width.


def find_lumens(even: np.ndarray) -> np.ndarray:
    """Label every lumen that is wider than a fibre's."""
    sharp = np.minimum(even_focus(even), WHITE)
    # The wall inside a multiple may be far paler than `EDGE`, but it is still a valley.
    depth = cv2.morphologyEx(sharp, cv2.MORPH_BLACKHAT, disc(7))
    in_lumens = depth[::3, ::3][cv2.blur(even, (9, 9))[::3, ::3] > WHITE - 8]
    noise = float(np.quantile(in_lumens, 0.75)) if in_lumens.size else 0
    walls = (depth > int(max(FAINTEST_WALL, 3 * noise))) & (depth > cv2.dilate(depth, disc(3)) // 2)
    clear = ((sharp > EDGE) & ~walls).view(np.uint8)
    labels = split_at_waists(cv2.morphologyEx(clear, cv2.MORPH_OPEN, disc(5)))
    _join_across_tyloses(labels, even)
    _make_convex(labels, even)
    return labels


def _join_across_tyloses(labels: np.ndarray, even: np.ndarray) -> None:
    """Give one label to each wide, round hole that only thin membranes divide."""
    # Membranes fade in a blurred copy at half the size. A vessel's own wall does not.
    soft = cv2.pyrDown(cv2.GaussianBlur(even, (0, 0), 1.5))
    # Only wide pieces and what lies between them count, or a pale sheath would join in.
    halved = labels[::2, ::2]
    wide = (2 * PIXEL) ** 2 * np.bincount(halved.ravel()) > np.pi / 4 * 40**2
    near = cv2.morphologyEx((wide[halved] & (halved > 0)).view(np.uint8), cv2.MORPH_CLOSE, disc(5))
    clear = ((near > 0) & (soft > GROUND + 15)).view(np.uint8)
    outlines, _ = cv2.findContours(clear, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(clear, outlines, -1, (1,), cv2.FILLED)
    holes = split_at_waists(cv2.morphologyEx(clear, cv2.MORPH_OPEN, disc(9)))
    hole = shapes_of(holes, soft)
    round_ = (hole.longest < 1.45 * hole.narrowest) & (hole.ovalness > 0.97)
    for one in np.flatnonzero(round_ & (2 * PIXEL * hole.narrowest > 120)).tolist():
        pieces = labels[hole.window(one, scale=2)]
        inside = (holes[hole.window(one)] == one).repeat(2, 0).repeat(2, 1)
        inside = inside[: pieces.shape[0], : pieces.shape[1]]
        found, areas = np.unique(pieces[inside & (pieces > 0)], return_counts=True)
        shares = areas / inside.sum()
        if 0.18 < shares.max(initial=0) < 0.93:  # a cluster of narrow vessels has no large piece
            pieces[inside | np.isin(pieces, found[shares > 0.03])] = found[shares.argmax()]


def _make_convex(labels: np.ndarray, even: np.ndarray) -> None:
    """Vessels are convex. A wide lumen with a notch takes in the debris or the piece within it."""
    lumens = shapes_of(labels, even)
    notched = np.flatnonzero((PIXEL * lumens.narrowest > 70) & (lumens.ovalness < 0.985))
    for one in notched[np.argsort(-lumens.area[notched])]:
        window = labels[lumens.window(one)]
        if not (window == one).any():
            continue  # a larger piece took it in
        hull = cv2.convexHull(cv2.findNonZero((window == one).view(np.uint8)))
        inside = cv2.fillConvexPoly(np.zeros(window.shape, np.uint8), hull, (1,)) > 0
        covered, areas = np.unique(window[inside], return_counts=True)
        points = [
            np.argwhere(labels[lumens.window(piece)] == piece)[:, ::-1] + lumens.corner[piece]
            for piece in covered[(areas > 0.15 * lumens.area[covered]) & (covered > 0)]
        ]
        if points:
            hull = cv2.convexHull(np.vstack(points).astype(np.int32))
            cv2.fillConvexPoly(labels, hull, (int(one),))


def shared_walls(labels: np.ndarray, lumens: Shapes) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of lumens with only a wall between them, and which pairs lie along a ray."""
    pairs, gap = gaps(labels)
    narrower = PIXEL * lumens.across[pairs].min(axis=1)
    touching = pairs[PIXEL * gap < np.minimum(9 + 0.17 * narrower, 30)]  # wider, so thicker-walled
    codes, lengths = np.unique(touching @ [len(lumens.x), 1], return_counts=True)
    pairs = np.column_stack(np.divmod(codes, len(lumens.x)))
    pairs = pairs[lengths > 0.3 * lumens.across[pairs].min(axis=1)]
    along, across = (np.ptp(axis[pairs], axis=1) for axis in (lumens.radial, lumens.tangential))
    return pairs, along > 1.5 * across


def are_vessels(lumens: Shapes, pairs: np.ndarray, radial: np.ndarray) -> np.ndarray:
    """Which lumens are oval, empty, and not much narrower than others of their season."""
    width = PIXEL * np.sqrt(lumens.area * 4 / np.pi)
    oval = (lumens.ovalness > 0.86) & ((lumens.longest < 3.5 * lumens.narrowest) | lumens.cut)
    likely = oval & (lumens.mean > WHITE - 32) & (width > NARROWEST)
    widest, place = widest_by_season(lumens, width * likely)
    # Vessels that grew side by side are alike. Oil cells and parenchyma among them are narrower.
    # The lower quartile over a millimetre overlooks a ring of earlywood pores.
    around = _windows(widest, 10)
    usual = np.minimum(widest, np.quantile(around, 0.25, axis=-1))
    least = np.maximum(
        np.minimum(0.5 * usual, WIDEST_OIL_CELL),
        np.minimum(around.max(axis=-1) / 3, WIDEST_PARENCHYMA),
    )
    vessels = likely & (lumens.peak > WHITE - 12) & (width > least[place])
    # Oil cells crowd the flanks of a vessel. The members of a multiple lie along the ray, and the
    # inner ones are pressed flat but stay nearly as wide.
    own, partner = np.vstack([pairs, pairs[:, ::-1]]).T
    radial, share = np.tile(radial, 2), lumens.across[own] / lumens.across[partner]
    beside = vessels[partner] & likely[own]
    vessels[own[beside & ~radial & (share < 0.55) & (width[own] < WIDEST_OIL_CELL)]] = False
    vessels[own[beside & radial & (share > 0.5)]] = True
    return vessels


def widest_by_season(
    lumens: Shapes, width: np.ndarray
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The greatest `width` near each band of each strip, and each lumen's strip and band."""
    band = (PIXEL * (lumens.radial - lumens.radial.min()) // BAND).astype(int)
    across = PIXEL * (lumens.tangential - lumens.tangential.min())
    span = across.max() + 1
    strip = (across / span * max(1, span // STRIP)).astype(int)
    widest = np.zeros((strip.max() + 1, band.max() + 1))
    np.maximum.at(widest, (strip, band), width)
    return _windows(widest, 2).max(axis=-1), (strip, band)


def _windows(bands: np.ndarray, reach: int) -> np.ndarray:
    padded = np.pad(bands, ((0, 0), (reach, reach)), "symmetric")
    return sliding_window_view(padded, 2 * reach + 1, axis=1)
