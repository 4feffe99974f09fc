"""The walls and contents of each kind of cell, which are the same in every plane."""

import math
from typing import Any

import numpy as np

from woodlib.simulate.canvas import STEP, Canvas
from woodlib.simulate.chance import scatter
from woodlib.simulate.layout import VESSEL_WALL
from woodlib.simulate.traits import Traits


def add_cells(
    canvas: Canvas,
    traits: Traits,
    tissue: np.ndarray,
    rng: np.random.Generator,
    *,
    thickening: Any = 1.0,
    rounding: Any = 1.0,
    pits: Any = 0.0,
) -> np.ndarray:
    """Add a cell for each entry of `tissue`, and return their numbers."""
    lumen = traits.fibre_diameter / 2 - traits.fibre_wall
    # By tissue: vessel, ray, fibre, axial parenchyma.
    wall = np.array([VESSEL_WALL, 1.3, traits.fibre_wall, 1.2])[tissue]
    corner = np.array([14.0, 3.5, 0.85 * lumen, 6.5])[tissue]
    tone = np.array([1.35, 1.25, 1.0, 1.15])[tissue]
    filled = np.array([0, traits.deposits, 0, 0.3 * traits.deposits])[tissue]
    contents = np.array([0, 0.05 + 0.25 * traits.deposits, 0, 0.02])[tissue]
    contents = contents + (rng.random(tissue.shape) < filled) * rng.random(tissue.shape) ** 2
    wall = wall * thickening * scatter(rng, 0.08, tissue.shape)
    tone = tone * scatter(rng, 0.06, tissue.shape)
    return canvas.add_cells(tissue, wall, corner * rounding, tone, contents, pits)


def end_walls(lengths: Any, total: float, spread: Any, rng: np.random.Generator) -> np.ndarray:
    """Where the cells end in files that are `total` long, given each file's mean cell length."""
    count = math.ceil(1.2 * total / np.min(lengths, initial=total)) + 5
    sizes = lengths[:, None] * scatter(rng, spread, (len(lengths), count))
    return np.asarray(sizes.cumsum(1) - sizes[:, :1] * (1 + rng.random((len(lengths), 1))))


def curve_points(length: float) -> np.ndarray:
    """Where a curve across the canvas has its points."""
    return STEP * np.arange(math.ceil(length / STEP) + 2)
