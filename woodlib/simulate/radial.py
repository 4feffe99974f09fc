"""The radial plane: bands of brick-like ray cells that lie across the grain."""

import math

import numpy as np

from woodlib.simulate.canvas import RAY, SKIP, STEP, Canvas
from woodlib.simulate.cells import add_cells, curve_points, end_walls
from woodlib.simulate.chance import scatter, waves
from woodlib.simulate.grain import BLOCK, MARGIN, cut, draw_strands, tier_height
from woodlib.simulate.layout import lay_out
from woodlib.simulate.traits import Traits

_SECTION_THICKNESS = 30.0


def draw_radial(canvas: Canvas, traits: Traits, rng: np.random.Generator) -> None:
    width = 1.15 * canvas.width + 3 * MARGIN
    layout = lay_out(traits, BLOCK, width, rng)
    count = math.ceil(3 * width / traits.fibre_diameter)
    sizes = traits.fibre_diameter * scatter(rng, 0.15, count)
    y = layout.radial_positions(sizes)
    y, sizes = y[y >= 0], sizes[y >= 0]
    sizes = sizes * (1 - 0.7 * layout.lateness(y))
    x, vessel_x = (BLOCK / 2 + 150 * np.sin(at / 1300) for at in (y, layout.vessels[:, 1]))
    side, centre, half_width, half_height, top, bottom = layout.vessels.T
    top, bottom = np.maximum(top, centre - half_height), np.minimum(bottom, centre + half_height)
    vessels = (top + bottom) / 2, (bottom - top) / 2, (side - vessel_x) / half_width
    axial = cut(traits, canvas.height, y, sizes, layout.is_parenchyma(x, y), vessels, rng)
    storey = -tier_height(traits) * (1 + rng.random())
    draw_strands(canvas, traits, axial, storey, rng)

    # The share of the section that holds some ray, and how it is split between down and across.
    covered = min(traits.rays_per_mm * (0.75 * traits.ray_width + _SECTION_THICKNESS) / 1000, 0.7)
    down = traits.ray_height / tier_height(traits) if traits.storied else covered**0.65
    level = storey
    while level < canvas.height:
        height = traits.ray_height * scatter(rng, 0.05 if traits.storied else 0.33)
        pitch = tier_height(traits) if traits.storied else height / down
        _draw_ray(canvas, traits, level + (pitch - height) / 2, height, covered / down, rng)
        level += pitch


def _draw_ray(
    canvas: Canvas, traits: Traits, top: float, height: float, seen: float, rng: np.random.Generator
) -> None:
    """Rows of procumbent cells between rows of upright ones, for a share `seen` of the width."""
    rows = max(round(height / traits.ray_cell_height) - 1, 3)
    upright = np.isin(np.arange(rows), (0, rows - 1))
    heights = np.where(upright, 1.7, 1) * scatter(rng, 0.13, rows)
    levels = top + height * np.concatenate([[0], heights.cumsum()]) / heights.sum()
    shape = (rows + 1, len(curve_points(canvas.width)))
    edges = levels[:, None] + 5 * waves(rng, shape, 60, 110) + 0.7 * waves(rng, shape, 1, 10)
    lengths = np.where(upright, 1.4 * traits.ray_cell_height, traits.ray_cell_length)
    ends = end_walls(lengths * scatter(rng, 0.12, rows), canvas.width, 0.22, rng)
    cells = add_cells(canvas, traits, np.full(ends.shape, RAY), rng, thickening=1.2)

    # Rays pass slowly through the section, and their thin margins leave it first.
    period = (1500 + 2 * height) * scatter(rng, 0.25)
    lean = rng.normal(0, 0.6) * (levels[1:, None] - top)
    phase = (ends - lengths[:, None] / 2 + lean) / period + rng.random()
    phase += 0.2 * np.sin(2.3 * phase + rng.uniform(0, 2 * np.pi))
    thickness = 1.1 - 0.3 * np.linspace(-1, 1, rows)[:, None] ** 2
    ragged = 0.02 * waves(rng, (rows, 1), 2, 1)
    shown = np.abs(phase % 1 - 0.5) < seen / 2 * thickness + ragged
    veil = 0.1 + 0.06 * waves(rng, (rows, shape[1]), 1, 200 / STEP)
    slants = rng.normal(0, 0.25, ends.shape) * np.where(upright, 0.3, 1)[:, None]
    cells = np.where(shown, cells, SKIP)
    canvas.strands(edges[:-1], edges[1:], veil, ends, slants, cells, across=True)
