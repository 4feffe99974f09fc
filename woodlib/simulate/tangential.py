"""The tangential plane: spindle-shaped rays, seen end on, with the grain weaving round them."""

import math

import numpy as np

from woodlib.simulate.canvas import RAY, STEP, VESSEL, Canvas
from woodlib.simulate.cells import add_cells, curve_points
from woodlib.simulate.chance import scatter
from woodlib.simulate.grain import BLOCK, MARGIN, Strands, cut, draw_strands, tier_height
from woodlib.simulate.layout import RAY_CELL_WIDTH, lay_out, ray_outline
from woodlib.simulate.traits import Traits


def draw_tangential(canvas: Canvas, traits: Traits, rng: np.random.Generator) -> None:
    width = 1.15 * canvas.width + 3 * MARGIN
    layout = lay_out(traits, width, BLOCK, rng)
    in_rays = min(0.75 * traits.ray_width * traits.rays_per_mm / 1000, 0.6)
    x = np.arange(0, width, traits.fibre_diameter / (1 - in_rays))
    sizes = traits.fibre_diameter * scatter(rng, 0.15, len(x))
    # Rings are curved, so a flat cut passes through a little of their depth.
    y, vessel_y = (BLOCK / 2 + 250 * np.sin(at / 1300) for at in (x, layout.vessels[:, 0]))
    centre, depth, half_width, half_height = layout.vessels.T[:4]
    vessels = centre, half_width, (depth - vessel_y) / half_height
    axial = cut(traits, canvas.height, x, sizes, layout.is_parenchyma(x, y), vessels, rng)

    # Rays stand one above another in lanes, which have no width between one ray and the next.
    wanted = traits.rays_per_mm * width / 1000
    count = math.ceil(wanted * (1.4 if traits.storied else 2.2))
    between = np.linspace(1, len(axial.tissue) - 1, count) + rng.uniform(-0.7, 0.7, count)
    lanes = np.unique(between.round().clip(1, len(axial.tissue) - 1).astype(int))
    lanes = lanes[(axial.tissue[lanes] != VESSEL) | (axial.tissue[lanes - 1] != VESSEL)]
    storey = -tier_height(traits) * (1 + rng.random())
    lane, middle, height = _rays(traits, len(lanes), wanted, canvas.height, storey, rng)
    widest = traits.ray_width * scatter(rng, 0.1, len(lane)) * (height / traits.ray_height) ** 0.4

    points = curve_points(canvas.height)
    span = (middle - height / 2)[:, None] // STEP + np.arange(height.max(initial=0) // STEP + 2)
    outline = widest[:, None] * ray_outline((span * STEP - middle[:, None]) / (height[:, None] / 2))
    ray, step = np.nonzero((span >= 0) & (span < len(points)) & (outline > 0))
    widths = np.zeros((len(lanes), len(points)))
    widths[lane[ray], span[ray, step].astype(int)] = outline[ray, step]
    strands = Strands(
        np.insert(axial.tissue, lanes, RAY), np.insert(axial.widths, lanes, widths, axis=0)
    )
    edges = draw_strands(canvas, traits, strands, storey, rng)
    strand = (lanes + np.arange(len(lanes)))[lane]
    _fill_rays(canvas, traits, edges, strand, middle, height, rng)


def _rays(
    traits: Traits, lanes: int, wanted: float, total: float, storey: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lane, middle and height of each ray, so that a level line crosses `wanted` of them."""
    filled = min(wanted / lanes, 0.83)
    shape = (lanes, math.ceil(total / traits.ray_height) + 5)
    if traits.storied:
        tier = tier_height(traits)
        height = traits.ray_height * scatter(rng, 0.05, shape)
        middle = storey + tier * (np.arange(shape[1]) + 0.5 + rng.normal(0, 0.015, shape))
        present = rng.random(shape) < filled * tier / traits.ray_height
    else:
        height = traits.ray_height * scatter(rng, 0.33, shape)
        pitch = traits.ray_height / filled
        height = np.minimum(height, 0.98 * pitch)
        # Steps of the golden ratio keep the rays of nearby lanes out of line.
        start = 1 + (rng.random() + np.cumsum(rng.normal(0.382, 0.07, (lanes, 1)), axis=0)) % 1
        middle = pitch * (np.arange(shape[1]) - start)
        middle += (pitch - height) * rng.uniform(-0.3, 0.3, shape)
        present = np.full(shape, True)
    present &= (middle + height / 2 > 0) & (middle - height / 2 < total)
    return np.nonzero(present)[0], middle[present], height[present]


def _fill_rays(
    canvas: Canvas,
    traits: Traits,
    edges: np.ndarray,
    strand: np.ndarray,
    middle: np.ndarray,
    height: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Pack each spindle with rows of round cells, and end it with a taller, upright cell."""
    cell = traits.ray_cell_height
    rows = np.maximum(np.round(height / cell) - 1, 2).astype(int)
    ray = np.repeat(np.arange(len(rows)), rows)
    row = np.arange(len(ray)) - np.searchsorted(ray, ray)
    tip = (row == rows[ray] - 1) * 1.0 - (row == 0)
    y = middle[ray] + height[ray] * ((row + 1 + 0.3 * tip) / (rows[ray] + 1) - 0.5)
    point = (y / STEP).round().astype(int).clip(0, edges.shape[1] - 1)
    left, right = edges[strand[ray], point], edges[strand[ray] + 1, point]
    abreast = (right - left) / RAY_CELL_WIDTH + rng.uniform(-0.35, 0.1, len(y))
    abreast = np.maximum(abreast.round(), 1).astype(int)

    of = np.repeat(np.arange(len(y)), abreast)
    place = np.arange(len(of)) - np.searchsorted(of, of)
    across = (place + 0.5 + rng.uniform(-0.15, 0.15, len(of))) / abreast[of]
    stagger = 0.16 * (-1) ** place * (abreast[of] > 1) + rng.uniform(-0.13, 0.13, len(of))
    cells = add_cells(canvas, traits, np.full(len(of), RAY), rng, rounding=1.8, thickening=0.9)
    size = max(cell, RAY_CELL_WIDTH) * (1 + 0.5 * np.abs(tip[of]))
    canvas.pack(left[of] + (right - left)[of] * across, y[of] + cell * stagger, size, 0.0, cells)
