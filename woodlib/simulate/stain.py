"""From cells to colour: safranin in the walls, brown deposits in the lumina, light from below."""

import math

import cv2
import numpy as np

from woodlib.compiled import compiled
from woodlib.simulate.canvas import CORNER, FIBRE, LUMEN, PARTS, WALL, Canvas
from woodlib.simulate.slide import Slide

# Absorbance of red, green and blue by one wall's depth.
_SAFRANIN = np.array([0.24, 1.24, 0.98])
_BROWNING = np.array([0.02, -0.04, 0.11])
_DEPOSIT = np.array([0.55, 1.45, 1.7])
_LEVELS = 128  # entries in the colour tables for one wall's depth
_LAST_LEVEL = 4.0 * _LEVELS
_PART_COUNT = len(PARTS)


def stain(canvas: Canvas, slide: Slide, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The light that passes (RGB), and the tissue and part at each pixel as one number."""
    depth = slide.thickness / Slide.thickness
    amounts = depth * np.arange(_LAST_LEVEL + 1)[:, None] / _LEVELS
    dye = 255 * np.exp(-amounts * slide.stain * (_SAFRANIN + slide.browning * _BROWNING))
    gum = np.exp(-amounts * _DEPOSIT)
    # The last row stands for any chink that no cell reached: solid wall between fibres.
    cells = np.concatenate([canvas.cells, [[FIBRE, 1e4, 0, 1, 0, 0]]])
    image = np.empty((*canvas.cell.shape, 3), np.uint8)
    labels = np.empty(canvas.cell.shape, np.uint8)
    grids = canvas.cell, canvas.near, canvas.next, canvas.veil
    _shade(image, labels, *grids, cells, canvas.pixel, depth, dye, gum, _mottle(rng))
    return image, labels


def _mottle(rng: np.random.Generator) -> np.ndarray:
    """A seamless tile of noise, 1 µm to the pixel. Each cell reads it from a place of its own."""
    noise = np.pad(rng.standard_normal((128, 128), dtype=np.float32), 24, mode="wrap")
    tile = cv2.GaussianBlur(noise, (0, 0), 1.5) + 3 * cv2.GaussianBlur(noise, (0, 0), 6)
    return np.asarray(tile[24:-24, 24:-24] / tile.std())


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
    per_pixel = 1 / pixel
    for row in range(cell.shape[0]):
        y = (row + 0.5) * pixel
        for column in range(cell.shape[1]):
            own, x = cell[row, column], (column + 0.5) * pixel
            own = np.uint64(own if own >= 0 else len(cells) - 1)
            grain = mottle[
                (np.uint64(int(y)) + np.uint64(37) * own) & np.uint64(127),
                (np.uint64(int(x)) + np.uint64(59) * own) & np.uint64(127),
            ]
            wall, radius, tone = cells[own, 1] + 0.12 * grain, cells[own, 2], cells[own, 3]
            edge, other = near[row, column], next_[row, column]
            # How far into the lumen this is, once its corners are rounded.
            short, shorter = max(radius + wall - other, 0.0), radius + wall - edge
            inside = radius - math.sqrt(max(shorter, 0.0) ** 2 + short**2) - min(shorter, 0.0)
            solid = min(max(0.5 - inside * per_pixel, 0.0), 1.0)

            # Lignin, and so the stain, is densest in the middle lamella and the cell corners.
            lamella, corner = max(1 - edge * 0.55, 0.0), max(1 - other * 0.33, 0.0)
            in_wall = tone * (0.8 + 0.7 * lamella + 0.6 * corner + 0.05 * grain)
            # No wall stands quite upright in the section, so each casts a fringe into its lumen.
            fringe = min(max(1 - 0.45 * inside, 0.0), 1.0)
            behind, pits = veil[row, column] * (1 + 0.12 * grain), cells[own, 5]
            if pits > 0:
                # A vessel's pitted back wall curves away, and is torn out where it is deepest.
                v = y / pits
                u = x / pits + 0.5 * int(v)
                pitted = min(0.3 + 7 * ((u - int(u) - 0.5) ** 2 + (v - int(v) - 0.5) ** 2), 1.3)
                left = min(max(25 * (behind - 0.02 - 0.003 * edge) + 0.22 * grain, 0.0), 1.0)
                behind = left * pitted * (0.07 + 0.3 * behind + 1.5 / (edge + 6))
            in_lumen = 0.015 + behind + 0.22 * depth * fringe * fringe
            deposit = cells[own, 4] * (1.1 + 0.3 * grain) * (1 - 0.6 * fringe)

            wall_dye = np.uint64(int(min(in_wall * _LEVELS, _LAST_LEVEL)))
            lumen_dye = np.uint64(int(min(max(in_lumen, 0.0) * _LEVELS, _LAST_LEVEL)))
            lumen_gum = np.uint64(int(min(max(deposit, 0.0) * _LEVELS, _LAST_LEVEL)))
            for colour in range(3):
                lumen = dye[lumen_dye, colour] * gum[lumen_gum, colour]
                image[row, column, colour] = int(
                    lumen + solid * (dye[wall_dye, colour] - lumen) + 0.5
                )
            part = CORNER if other < min(0.5 * wall + 0.8, 3.0) else WALL
            labels[row, column] = _PART_COUNT * int(cells[own, 0]) + (LUMEN if inside > 0 else part)
