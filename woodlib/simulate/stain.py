"""From cells to colour: safranin in the walls, brown deposits in the lumina, light from below."""

import math

import cv2
import numpy as np

from woodlib.compiled import compiled
from woodlib.simulate.canvas import CORNER, FIBRE, LUMEN, PARTS, WALL, Canvas
from woodlib.simulate.slide import Slide

# Absorbance of red, green and blue by one wall's depth.
_SAFRANIN = np.array([0.21, 1.22, 0.88])
_BROWNING = np.array([0.03, -0.08, 0.22])
_DEPOSIT = np.array([0.62, 1.45, 1.8])
_LEVELS = 128  # entries in the colour tables for one wall's depth


def stain(canvas: Canvas, slide: Slide, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The light that passes (RGB), and the tissue and part at each pixel as one number."""
    depth = slide.thickness / Slide.thickness
    amounts = depth * np.arange(4 * _LEVELS)[:, None] / _LEVELS
    dye = np.exp(-amounts * slide.stain * (_SAFRANIN + slide.browning * _BROWNING))
    gum = np.exp(-amounts * _DEPOSIT)
    mottle = cv2.GaussianBlur(rng.standard_normal((128, 128), dtype=np.float32), (0, 0), 1.6)
    image = np.empty((*canvas.cell.shape, 3), np.uint8)
    labels = np.empty(canvas.cell.shape, np.uint8)
    # The last row stands for any chink that no cell reached: solid wall between fibres.
    cells = np.concatenate([canvas.cells, [[FIBRE, 1e4, 0, 1, 0, 0]]])
    grids = canvas.cell, canvas.near, canvas.next, canvas.veil
    _shade(image, labels, *grids, cells, canvas.pixel, depth, dye, gum, mottle / mottle.std())
    return image, labels


_PART_COUNT = len(PARTS)


@compiled
def _shade(
    image: np.ndarray,
    labels: np.ndarray,
    cell: np.ndarray,
    near: np.ndarray,
    next_: np.ndarray,
    veil: np.ndarray,
    cells: np.ndarray,
    pixel: float,
    depth: float,
    dye: np.ndarray,
    gum: np.ndarray,
    mottle: np.ndarray,
) -> None:
    per_pixel, last = 1 / pixel, len(dye) - 1.0
    for row in range(cell.shape[0]):
        y = (row + 0.5) * pixel
        for column in range(cell.shape[1]):
            own, x = cell[row, column], (column + 0.5) * pixel
            wall, radius, tone = cells[own, 1], cells[own, 2], cells[own, 3]
            edge, other = near[row, column], next_[row, column]
            # How far into the lumen this is, once its corners are rounded.
            inside = edge - wall
            if other - wall < radius:
                inside = radius - math.sqrt((radius - inside) ** 2 + (radius + wall - other) ** 2)
            solid = min(max(0.5 - inside * per_pixel, 0.0), 1.0, 2 * wall * per_pixel)
            grain = mottle[(int(y) + 37 * own) & 127, (int(x) + 59 * own) & 127]

            # Lignin, and so the stain, is densest in the middle lamella and the cell corners.
            lamella, corner = max(1 - edge * 0.6, 0.0), max(1 - other * 0.33, 0.0)
            in_wall = tone * (0.85 + 0.6 * lamella + 0.6 * corner + 0.04 * grain)
            behind, pits = veil[row, column] * (1 + 0.1 * grain), cells[own, 5]
            if pits > 0 and behind > 0:
                v = y / pits
                u = x / pits + 0.5 * int(v)
                behind *= min(0.35 + 6 * ((u - int(u) - 0.5) ** 2 + (v - int(v) - 0.5) ** 2), 1.25)
            # No wall stands quite upright in the section, so each casts a fringe into its lumen.
            fringe = max(1 - max(inside, 0.0) * (0.08 if pits > 0 else 0.45), 0.0)
            in_lumen = 0.015 + behind + 0.22 * depth * fringe * fringe
            deposit = cells[own, 4] * (1 + 0.22 * grain)

            wall_dye = np.uint64(min(in_wall * _LEVELS, last))
            lumen_dye = np.uint64(min(max(in_lumen, 0.0) * _LEVELS, last))
            lumen_gum = np.uint64(min(max(deposit, 0.0) * _LEVELS, last))
            for colour in range(3):
                lumen = dye[lumen_dye, colour] * gum[lumen_gum, colour]
                light = lumen + solid * (dye[wall_dye, colour] - lumen)
                image[row, column, colour] = np.uint8(255 * light + 0.5)
            part = LUMEN if inside > 0 else CORNER if other < min(0.5 * wall + 0.8, 3.0) else WALL
            labels[row, column] = _PART_COUNT * int(cells[own, 0]) + part
