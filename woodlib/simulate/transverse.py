"""The transverse plane: vessels, rays that bend round them, and radial files of cells between."""

import math
from typing import Any

import numpy as np

from woodlib.compiled import compiled
from woodlib.simulate.canvas import FIBRE, OPEN, PARENCHYMA, RAY, STEP, VESSEL, Canvas
from woodlib.simulate.cells import add_cells, curve_points, end_walls
from woodlib.simulate.chance import scatter, waves
from woodlib.simulate.layout import (
    PARENCHYMA_SIZE,
    RAY_CELL_WIDTH,
    Layout,
    diffuse_share,
    lay_out,
    ray_outline,
)
from woodlib.simulate.traits import Traits


def draw_transverse(canvas: Canvas, traits: Traits, rng: np.random.Generator) -> None:
    layout = lay_out(traits, canvas.width, canvas.height + 60, rng)
    left, right = _ray_edges(layout, traits, canvas.height, rng)
    _draw_rays(canvas, traits, left, right, rng)
    count = len(layout.vessels)
    vessels = add_cells(canvas, traits, np.full(count, VESSEL), rng)
    canvas.ovals(layout.vessels, rng.uniform(-0.1, 0.1, (count, 5)), vessels)

    size = traits.fibre_diameter
    fibres = _files(layout, right[:-1], left[1:], size, rng)
    parenchyma = _files(layout, right[:-1], left[1:], PARENCHYMA_SIZE * size, rng)
    fibres = fibres[:, ~layout.is_parenchyma(*fibres)]
    parenchyma = parenchyma[:, layout.is_parenchyma(*parenchyma)]
    x, y = np.concatenate([fibres, parenchyma], axis=1)
    large = np.arange(len(x)) >= fibres.shape[1]
    diffuse = rng.random(len(x)) < diffuse_share(traits)
    tissue = np.where(large | diffuse, PARENCHYMA, FIBRE)
    # A fibre that is cut near its tip is small, and has a thinner wall.
    girth = np.where(tissue == FIBRE, 0.7 - rng.exponential(0.7, len(x)).clip(0, 2.4), diffuse)
    thickening = (1 + 0.14 * girth) * (0.93 + 0.45 * layout.lateness(y))
    cells = add_cells(canvas, traits, tissue, rng, thickening=thickening)
    canvas.pack(x, y, np.where(large, PARENCHYMA_SIZE, 1) * size, 0.2 * size**2 * girth, cells)


def _ray_edges(
    layout: Layout, traits: Traits, height: float, rng: np.random.Generator
) -> tuple[Any, Any]:
    count = len(layout.rays)
    shape = (count, len(curve_points(height)))
    # The knife meets each ray at some height, and seldom at its widest.
    widths = traits.ray_width * scatter(rng, 0.15, count) * ray_outline(rng.random(count))
    widths = np.maximum(widths, 0.7 * min(RAY_CELL_WIDTH, traits.ray_width))
    paths = layout.rays[:, None] + 7 * waves(rng, shape, 5, 70) + 2 * waves(rng, shape, 1, 25)
    _bend(paths, layout.rays, widths, layout.vessels, 0.5 * traits.fibre_diameter)
    swollen = widths[:, None] * (1 + 0.07 * waves(rng, shape, 1, 18))
    # Rays that were pushed from both sides must not cross.
    before = (swollen + 4).cumsum(0) - swollen
    left = np.maximum.accumulate(paths - swollen / 2 - before) + before
    return left, left + swollen


@compiled
def _bend(
    paths: np.ndarray, homes: np.ndarray, widths: np.ndarray, vessels: np.ndarray, gap: float
) -> None:
    """Push the rays on each side of each vessel out of its way, and their neighbours after them."""
    for _sweep in range(4):
        for vessel in range(len(vessels)):
            x, y, height = vessels[vessel, 0], vessels[vessel, 1], vessels[vessel, 3] + 15
            level = min(max(int(y / STEP), 0), paths.shape[1] - 1)
            beyond = 0
            while beyond < len(homes) and homes[beyond] < x:
                beyond += 1
            first, last = int((y - 4 * height) / STEP), int((y + 4 * height) / STEP)
            for side in range(-1, 2, 2):
                ray = beyond if side > 0 else beyond - 1
                needed = vessels[vessel, 2] + 0.5 * gap
                while 0 <= ray < len(homes):
                    push = needed + widths[ray] / 2 - side * (paths[ray, level] - x)
                    if push <= 0:
                        break
                    for point in range(max(first, 0), min(last, paths.shape[1])):
                        away = (point * STEP - y) / (1.4 * height)
                        paths[ray, point] += side * push * math.exp(-away * away)
                    needed += widths[ray] + 3 * gap
                    ray += side


def _draw_rays(
    canvas: Canvas, traits: Traits, left: np.ndarray, right: np.ndarray, rng: np.random.Generator
) -> None:
    """Each ray is one or more files of long cells. One more strand after it is left open."""
    files = np.maximum(np.round((right - left).mean(1) / RAY_CELL_WIDTH), 1).astype(int)
    ray = np.repeat(np.arange(len(files)), files + 1)
    place = np.arange(len(ray)) - np.searchsorted(ray, ray)
    edges = left[ray] + (right - left)[ray] * (place / files[ray])[:, None]
    edges += 0.9 * waves(rng, edges.shape, 1, 7)
    ends = end_walls(np.full(len(ray) - 1, traits.ray_cell_length), canvas.height, 0.25, rng)
    cells = add_cells(canvas, traits, np.full(ends.shape, RAY), rng)
    is_gap = (place == files[ray])[:-1, None]
    veil = np.where(is_gap, 0, 0.14 + 0.06 * waves(rng, edges[1:].shape, 1, 15)).clip(0)
    slants = rng.normal(0, 0.4, ends.shape)
    canvas.strands(edges[:-1], edges[1:], veil, ends, slants, np.where(is_gap, OPEN, cells))


def _files(
    layout: Layout, left: np.ndarray, right: np.ndarray, size: float, rng: np.random.Generator
) -> np.ndarray:
    """The centres (x, y) of cells that fill each gap between rays, in files along the rays.

    Files are counted from both sides in turn, so where a gap narrows its middle files end.
    """
    most = np.maximum(np.round((right - left).max(1) / size), 1).astype(int)
    gap = np.repeat(np.arange(len(most)), most)
    file = (np.arange(len(gap)) - np.searchsorted(gap, gap))[:, None]
    rows = math.ceil(1.1 * np.sum(STEP / (1 - 0.7 * layout.latewood)) / size) + 3
    heights = size * scatter(rng, 0.06, file.shape) * rng.uniform(0.75, 1.2, (len(gap), rows))
    heights[:, 0] *= 2 * rng.random(len(gap))
    y = layout.radial_positions(heights) - 30
    point = (y / STEP).astype(int).clip(0, left.shape[1] - 1)
    start, stop = left[gap[:, None], point], right[gap[:, None], point]
    count = np.maximum(np.round((stop - start) / size), 1)
    inward = file // 2 + 0.5 + rng.normal(0, 0.07, file.shape) + rng.uniform(-0.16, 0.16, y.shape)
    inward *= (stop - start) / count
    x = np.where(file % 2, stop - inward, start + inward)
    kept = (file < count) & (y > -40) & (x > -40) & (x < STEP * layout.parenchyma.shape[1] + 40)
    return np.stack([x[kept], y[kept]])
