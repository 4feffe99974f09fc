"""What both longitudinal planes share: fibres, parenchyma strands and vessels along the grain."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from woodlib.simulate.canvas import FIBRE, OPEN, PARENCHYMA, RAY, VESSEL, Canvas
from woodlib.simulate.cells import add_cells, curve_points, end_walls
from woodlib.simulate.chance import scatter, waves
from woodlib.simulate.layout import PARENCHYMA_SIZE, diffuse_share
from woodlib.simulate.traits import Traits

MARGIN = 200.0  # beyond each side of the canvas, so that strands can sway into view
BLOCK = 900.0  # the depth of the block that is cut


@dataclass(frozen=True)
class Strands:
    """Files of cells from left to right: the tissue of each, and its width all the way down."""

    tissue: np.ndarray
    widths: np.ndarray


def cut(
    traits: Traits,
    height: float,
    places: np.ndarray,
    sizes: np.ndarray,
    parenchyma: np.ndarray,
    vessels: tuple[Any, Any, Any],
    rng: np.random.Generator,
) -> Strands:
    """The strands that a knife meets, given the cells and the vessels along its line.

    Of `vessels` we need the place on the line, the half-width along it, and how far the
    centre is from it, in half-widths.
    """
    met = np.abs(vessels[2]) < 0.95
    centre, radius, offset = (values[met, None] for values in vessels)
    y = curve_points(height)
    # A vessel is never quite parallel to the knife, so it widens and narrows in the section.
    drift = offset + 0.2 * waves(rng, (len(centre) + 1, len(y)), 1, 260)[1:]
    chords = 2 * radius * np.maximum(1 - drift**2, 0) ** 0.6
    free = (np.abs(places - centre) > chords.mean(1, keepdims=True) / 2).all(0)
    parenchyma = parenchyma | (rng.random(len(places)) < diffuse_share(traits))
    kept = free & (~parenchyma | (rng.random(len(places)) < 1 / PARENCHYMA_SIZE))
    kept[[0, -1]] = True  # even if one giant vessel fills the view
    tissue = np.where(parenchyma, PARENCHYMA, FIBRE)[kept]
    swell = np.where(tissue == FIBRE, 0.22, 0.08)[:, None] * waves(rng, (kept.sum(), len(y)), 1, 60)
    widths = (sizes * np.where(parenchyma, PARENCHYMA_SIZE, 1))[kept, None] * (1 + swell).clip(0.3)
    order = np.argsort(np.concatenate([places[kept], centre[:, 0]]))
    tissue = np.concatenate([tissue, np.full(len(centre), VESSEL)])
    return Strands(tissue[order], np.concatenate([widths, chords])[order])


def draw_strands(
    canvas: Canvas, traits: Traits, strands: Strands, storey: float, rng: np.random.Generator
) -> np.ndarray:
    """Draw the strands, with the rays left open, and return their edges.

    In a storied wood, `storey` is the height at which one tier begins.
    """
    tissue = strands.tissue
    edges = _edges(strands, rng)
    element = tier_height(traits) if traits.storied else traits.vessel_length
    lengths = np.array([element, 1e5, traits.fibre_length, element / max(round(element / 95), 2)])
    ends = end_walls(lengths[tissue], canvas.height, 0.2, rng)
    if traits.storied:
        regular = storey + lengths[tissue, None] * (np.arange(ends.shape[1]) + 0.0)
        ends = np.where(tissue[:, None] == FIBRE, ends, regular + rng.normal(0, 6, ends.shape))
    # A fibre's end wall is so steep that it draws the tips of two fibres, side by side.
    slants = np.array([0.35, 0, 14, 0.12])[tissue, None] * scatter(rng, 0.35, ends.shape)
    slants *= rng.choice([-1, 1], ends.shape)

    for strand in np.flatnonzero(tissue == VESSEL):  # each element is a little barrel
        from_end = np.abs(curve_points(canvas.height)[:, None] - ends[strand]).min(1)
        waist = 0.035 * strands.widths[strand] * np.exp(-from_end / 45)
        edges[strand : strand + 2] += [waist, -waist]

    kinds = np.broadcast_to(tissue[:, None], ends.shape)
    thickening = np.where(kinds == FIBRE, 0.85, 1)
    pits = 8.0 * (kinds == VESSEL)
    cells = add_cells(canvas, traits, kinds, rng, thickening=thickening, rounding=0.5, pits=pits)
    # The section is as thick as a fibre, so it holds more or less of the wall behind each lumen.
    behind = 0.85 * traits.fibre_wall / traits.fibre_diameter
    mean, spread = np.array([[0.13, 0.08, behind, 0.12], [0.2, 0.03, 0.2, 0.07]])[:, tissue, None]
    shape = strands.widths.shape
    veil = mean + spread * (waves(rng, shape, 1, 55) + 0.2 * waves(rng, shape, 1, 7))
    veil = veil.clip(0, 0.95)
    canvas.strands(edges[:-1], edges[1:], veil, ends, slants, np.where(kinds == RAY, OPEN, cells))
    return edges


def tier_height(traits: Traits) -> float:
    """In a storied wood, each ray, vessel element and parenchyma strand fills one tier."""
    return 1.2 * traits.ray_height


def _edges(strands: Strands, rng: np.random.Generator) -> np.ndarray:
    """Set the strands side by side. Where a ray or a vessel swells, the cells near it give way."""
    widths = strands.widths.astype(np.float32)
    usual = widths.mean(1, keepdims=True)
    soft = widths * np.isin(strands.tissue, (FIBRE, PARENCHYMA))[:, None]
    squeeze = _among_neighbours(widths - usual, 5) / (_among_neighbours(soft, 5) + 1)
    widths -= soft * squeeze.clip(-0.6, 0.6)
    drift = (widths - usual).cumsum(0)
    sway = 6 * waves(rng, widths.shape, 40, 90)
    sway += 0.45 * waves(rng, widths.shape, 1, 6)
    edges = usual.cumsum(0) + drift - _among_neighbours(drift, 14) + sway - MARGIN
    return np.maximum.accumulate(np.concatenate([edges[:1] - widths[:1], edges]))


def _among_neighbours(values: np.ndarray, strands: int) -> Any:
    """A weighted mean over about so many strands to each side."""
    box = (1, 2 * strands + 1)
    return cv2.blur(cv2.blur(values, box), box)
