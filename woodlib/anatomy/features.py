"""The `anatomy` features: a few dozen measurements, on scales where trees vary about evenly."""

from collections.abc import Callable

import cv2
import numpy as np

from woodlib.anatomy.characters import Vessels, seasons
from woodlib.anatomy.levels import GROUND, PIXEL, WHITE
from woodlib.anatomy.measurement import measure
from woodlib.anatomy.section import Section

NAMES = (
    *("density", "vessel fraction", "mean diameter", "spread of diameters"),
    *("narrow diameter", "middle diameter", "wide diameter", "earlywood", "latewood", "ring"),
    *("under 50 µm", "50 to 100 µm", "100 to 200 µm", "over 200 µm"),
    *("elongation", "solitary", "in radial pairs", "in longer multiples", "in clusters"),
    *("radial pattern", "diagonal pattern", "tangential pattern", "far radial pattern"),
    *("far diagonal pattern", "far tangential pattern"),
    *("sheath", "other wide cells", "parenchyma", "bands"),
)
CHARACTERS: dict[str, tuple[str, Callable[[np.ndarray], np.ndarray]]] = {
    "Mean vessel diameter (µm)": ("mean diameter", np.exp),
    "Widest vessels (µm)": ("earlywood", np.exp),
    "Vessels per mm²": ("density", np.exp),
    "Vessels' share of the area (%)": ("vessel fraction", lambda value: 100 * np.exp(value)),
    "Solitary vessels (%)": ("solitary", lambda value: 100 * value**2),
}


def anatomy(image: np.ndarray, um_per_px: float | None) -> np.ndarray:
    """A value for each of `NAMES`; all NaN if the vessels cannot be measured.

    The rays are left out: a blur of one pixel halves their count, so it would tell of the focus.

    >>> bool(np.isnan(anatomy(np.zeros((324, 324)), 8.2)).all())
    True
    """
    found = measure(image, um_per_px)
    if found.section is None or found.vessel_diameter is None:
        return np.full(len(NAMES), np.nan, np.float32)
    section, vessels = found.section, found.vessels
    parts = _sizes(section, vessels), _grouping(vessels), _pattern(section), _tissue(section)
    return np.concatenate(parts, dtype=np.float32)


def characters_of(features: np.ndarray) -> np.ndarray:
    """The `CHARACTERS` among the last axis of some features, in their own units again."""
    columns = [undo(features[..., NAMES.index(name)]) for name, undo in CHARACTERS.values()]
    return np.stack(columns, axis=-1)


def _sizes(section: Section, vessels: Vessels) -> list[float]:
    width, area = vessels.tangential_diameter, vessels.area * vessels.weight
    mean = vessels.mean(width)
    density, fraction = vessels.weight.sum() / section.mm2, vessels.area.sum() / 1e6 / section.mm2
    # Weighted by area, these hardly change when a few narrow vessels are missed.
    order = np.argsort(width)
    quantiles = np.interp([0.15, 0.5, 0.85], area[order].cumsum() / area.sum(), width[order])
    early, late, crowding = seasons(section)
    classes = np.histogram(width, [0, 50, 100, 200, np.inf], weights=vessels.area)[0]
    return [
        *np.log([density, fraction, mean]),
        np.sqrt(vessels.mean((width / mean - 1) ** 2)),
        *np.log([*quantiles, early, late, crowding + 0.05]),
        *np.sqrt(classes / 1e6 / section.mm2),
    ]


def _grouping(vessels: Vessels) -> list[float]:
    size, radial = vessels.group_size, vessels.in_radial_multiple
    area = vessels.area * vessels.weight
    elongation = np.log(vessels.radial_diameter / vessels.tangential_diameter)
    kinds = size == 1, radial & (size == 2), radial & (size > 2), ~radial & (size > 1)
    return [
        np.average(elongation, weights=area * np.where(size == 1, 1, 0.01)),
        *np.sqrt([vessels.mean(kind) for kind in kinds]),
    ]


def _pattern(section: Section) -> np.ndarray:
    """How much likelier than by chance a vessel is near another, in three directions."""
    coarse = _reduced(section.in_vessel.astype(np.float32))
    likeness = [
        np.mean(
            [_overlap(coarse, section.lean + side * angle, um) for side in (-1, 1) for um in far]
        )
        for far in ((130, 200), (300, 450))
        for angle in (0, 45, 90)
    ]
    return np.log(np.array(likeness) / coarse.mean() ** 2 + 0.3)


def _tissue(section: Section) -> list[float]:
    """Parenchyma is too fine to outline, so it is judged by how much paler it is than fibres."""
    outside = (~section.in_vessel).view(np.uint8)
    away = PIXEL * cv2.distanceTransform(outside, cv2.DIST_L2, 3)
    rest = (away > 60) & ~section.in_ray
    sheath = section.even[(away > 10) & (away <= 60) & ~section.in_ray]
    others = (section.labels > 0) & ~section.in_vessel
    pale = _reduced(np.where(rest, section.even - np.float32(GROUND), 0).clip(0)) / (WHITE - GROUND)
    pale -= cv2.blur(pale, (21, 21))
    across, along = (_overlap(pale, section.lean + angle, 90) for angle in (90, 0))
    return [
        (sheath.mean() - GROUND) / (WHITE - GROUND),
        np.sqrt(others.mean()),
        np.sqrt(pale.std()),
        (across - along) / (pale.var() + 1e-6),
    ]


def _reduced(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)


def _overlap(reduced: np.ndarray, lean: float, um: float) -> float:
    """The mean product of the pixels that lie `um` apart, on a line with this lean."""
    steps = um / (4 * PIXEL) * np.array([-np.cos(np.radians(lean)), np.sin(np.radians(lean))])
    return float((reduced * np.roll(reduced, np.rint(steps).astype(int), (0, 1))).mean())
