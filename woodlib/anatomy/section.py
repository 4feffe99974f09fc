"""A transverse section with its vessels and rays found, or the reason why it has none to find."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from woodlib.anatomy.levels import PIXEL, WHITE, even_light, even_scale
from woodlib.anatomy.rays import find_rays, ray_lean
from woodlib.anatomy.regions import Shapes, disc, shapes_of
from woodlib.anatomy.vessels import WIDEST_PARENCHYMA, are_vessels, find_lumens, shared_walls
from woodlib.errors import Unsupported, WoodlibError
from woodlib.images import centre, crop_box

COARSEST = 12  # µm/px
SMALLEST_SIDE, LARGEST_SIDE = 0.25, 25  # mm


@dataclass(frozen=True, eq=False)
class Section:
    """Images are at the working scale, and lengths in its pixels."""

    even: np.ndarray
    lean: float
    labels: np.ndarray  # of all wide lumens
    lumens: Shapes
    is_vessel: np.ndarray  # for each label
    in_vessel: np.ndarray  # for each pixel
    pairs: np.ndarray  # of vessels that share a wall
    radial: np.ndarray  # which of those pairs lie along a ray
    in_ray: np.ndarray
    rays_per_mm: float

    @property
    def mm2(self) -> float:
        return self.even.size * (PIXEL / 1000) ** 2


def read_section(image: np.ndarray, um_per_px: float | None) -> Section:
    """Raises `Unsupported`, with the reason, for a sound image that cannot be measured."""
    even = even_light(even_scale(image, _checked_scale(image, um_per_px)))
    lean = ray_lean(even)
    labels = find_lumens(even)
    lumens = shapes_of(labels, even, lean)
    pairs, radial = shared_walls(labels, lumens)
    is_vessel = are_vessels(lumens, pairs, radial)
    in_vessel = is_vessel.take(labels)
    _check_vessels(even, lumens, is_vessel, in_vessel)
    both = is_vessel[pairs].all(axis=1)
    in_ray, per_pixel = find_rays(even, in_vessel, lean)
    found = (is_vessel, in_vessel, pairs[both], radial[both], in_ray, 1000 / PIXEL * per_pixel)
    return Section(even, lean, labels, lumens, *found)


def _checked_scale(image: np.ndarray, um_per_px: float | None) -> float:
    if image.ndim != 2 or image.dtype.kind not in "buif" or not np.isfinite(image).all():
        raise WoodlibError(
            "The image must be grey: a 2-D array of finite numbers, as read_image gives. "
            f"This one has the shape {image.shape} and the type {image.dtype}."
        )
    if um_per_px is None or math.isnan(um_per_px):
        raise Unsupported("no scale: give um_per_px")
    if not 0 < um_per_px < math.inf:
        raise WoodlibError(f"um_per_px cannot be {um_per_px}. Give a positive number, as in 2.94.")
    height, width = (side * um_per_px / 1000 for side in image.shape)
    if um_per_px > COARSEST:
        raise Unsupported(f"too coarse: {um_per_px:g} µm/px, and the limit is {COARSEST}")
    if min(height, width) < SMALLEST_SIDE:
        raise Unsupported(f"too few vessels: the field is under {SMALLEST_SIDE} mm across")
    if max(height, width) > LARGEST_SIDE:
        raise Unsupported(f"too large: crop the field to {LARGEST_SIDE} mm each way")
    return um_per_px


def _check_vessels(
    even: np.ndarray, lumens: Shapes, is_vessel: np.ndarray, in_vessel: np.ndarray
) -> None:
    """Any picture has some bright ovals. Refuse those that are not the vessels of a hardwood."""
    if not (is_vessel & ~lumens.cut).any():
        raise Unsupported("no vessels: no whole one is in the field")
    area = lumens.area * is_vessel
    width = PIXEL * np.average(lumens.across, weights=area)
    per_mm2 = is_vessel.sum() / even.size * (1000 / PIXEL) ** 2
    if per_mm2 > 300 or (width < 65 and in_vessel.mean() > 0.4):
        raise Unsupported("no vessels: the lumens are narrow and packed, as a softwood's are")
    # Light passes through every empty lumen alike, and little else is as bright. The bright
    # patches of a photograph are mottled, and fade into their surroundings.
    soft = cv2.GaussianBlur(even, (0, 0), 1.2)
    white = (soft > WHITE - 10) & (soft < WHITE + 10)
    cores = cv2.erode(in_vessel.view(np.uint8), disc(7)).view(bool)
    flat = white[cores].mean() if cores.any() else 0
    alone = white[in_vessel].sum() / (np.sum(soft > WHITE - 20) + 1)
    # Bright parenchyma may rival the vessels, which must then be wide and true ovals.
    distinct = alone > 0.5 or (width > 50 and np.average(lumens.ovalness, weights=area) > 0.97)
    if flat > 0.6 and (
        np.average(lumens.longest / lumens.narrowest, weights=area) > 1.8
        or _streakiness(even) > 0.7
    ):
        raise Unsupported("not transverse: the cells are long, as in a lengthwise section")
    if flat < 0.6 or not distinct:
        raise Unsupported(
            "no clear vessels: this may be a photograph whose pores are dark, or a picture "
            "without vessels"
        )
    if width < WIDEST_PARENCHYMA:
        raise Unsupported("no vessels: no lumen is wider than those of other cells can be")


def _streakiness(even: np.ndarray) -> float:
    """How well the edges within 60 µm agree in direction: 0 for round cells, and 1 for lines."""
    middle = even[centre(crop_box(even.shape, None), 450)]
    x, y = cv2.Scharr(middle, cv2.CV_32F, 1, 0), cv2.Scharr(middle, cv2.CV_32F, 0, 1)
    xx, yy, xy = (cv2.blur(product, (15, 15))[::5, ::5] for product in (x * x, y * y, x * y))
    return float(np.median(np.hypot(xx - yy, 2 * xy) / (xx + yy + 1)))
