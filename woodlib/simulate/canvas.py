"""A grid on which cells are laid. Each pixel learns its cell, and how far that cell's edges are.

Walls, lumina and cell corners all follow from those distances, at any resolution.
Lengths are in µm.
"""

import math
from typing import Any

import numpy as np

from woodlib.compiled import compiled

TISSUES = ("vessel", "ray", "fibre", "axial parenchyma")
PARTS = ("lumen", "wall", "cell corner")
VESSEL, RAY, FIBRE, PARENCHYMA = range(4)
LUMEN, WALL, CORNER = range(3)

STEP = 6.0  # between the points of a curve
OPEN = -1  # in place of a cell: room for `pack` to fill
SKIP = -2  # in place of a cell: leave what is there
_FAR = 1000.0
_BAND = 48  # rows that `pack` works on at a time, to stay in the processor's cache


class Canvas:
    def __init__(self, width: float, height: float, pixel: float) -> None:
        self.width, self.height, self.pixel = width, height, pixel
        shape = (math.ceil(height / pixel), math.ceil(width / pixel))
        grids = np.empty((4, *shape), np.float32)  # one block is quicker to get than four
        self.cell = grids[0].view(np.int32)
        self.near = grids[1]  # the distance to the nearest edge of the cell
        self.next = grids[2]  # and to the next nearest
        self.veil = grids[3]  # how much wall lies behind the lumen, within the section
        self.cell[:], self.near[:], self.next[:], self.veil[:] = OPEN, _FAR, _FAR, 0
        self.cells = np.empty((0, 6))

    def add_cells(
        self, tissue: Any, wall: Any, rounding: Any, tone: Any, deposit: Any = 0, pits: Any = 0
    ) -> np.ndarray:
        """Describe new cells, and return their numbers, in the shape of the arguments.

        `wall` is a thickness, `rounding` the radius of the lumen's corners, `tone` how well the
        wall takes stain, `deposit` how dark the contents are, `pits` the spacing of pits.
        """
        new = np.stack(np.broadcast_arrays(tissue, wall, rounding, tone, deposit, pits), axis=-1)
        first = len(self.cells)
        self.cells = np.concatenate([self.cells, new.reshape(-1, 6)])
        return np.arange(first, len(self.cells)).reshape(new.shape[:-1])

    def strands(
        self,
        left: np.ndarray,
        right: np.ndarray,
        veil: np.ndarray,
        ends: np.ndarray,
        slants: np.ndarray,
        cells: np.ndarray,
        *,
        across: bool = False,
    ) -> None:
        """Lay files of cells from top to bottom, or `across` from left to right, a row each.

        `left`, `right` and `veil` are curves with a point every STEP. A file's end walls are at
        `ends`, with `slants`; `cells[:, j]` is the cell before end j. Files that lie across let
        the walls below them show through.
        """
        strides = (1, self.cell.shape[1]) if across else (self.cell.shape[1], 1)
        shape = self.cell.shape[::-1] if across else self.cell.shape
        grids = (grid.reshape(-1) for grid in (self.cell, self.near, self.next, self.veil))
        curves = (np.ascontiguousarray(a, np.float64) for a in (left, right, veil, ends, slants))
        cells = np.ascontiguousarray(cells, np.int64)
        _strands(*grids, *shape, *strides, self.pixel, *curves, cells, 0.3 * across)

    def ovals(self, ovals: np.ndarray, warps: np.ndarray, cells: np.ndarray) -> None:
        """Lay vessels, given as in `Layout`, over what is there. `warps` put them out of true."""
        _ovals(self.cell, self.near, self.next, self.veil, self.pixel, ovals, warps, cells)

    def pack(self, x: Any, y: Any, size: Any, weight: Any, cells: np.ndarray) -> None:
        """Share the open room among cells: each pixel goes to the nearest centre.

        A `weight` in µm² lets a cell push its neighbours back (a power diagram).
        """
        order = np.argsort(y)
        centres = np.stack(np.broadcast_arrays(x, y, 1.15 * size, weight), axis=-1)[order]
        best = np.empty((3, _BAND, self.cell.shape[1]), np.int64)
        grids, cells = (self.cell, self.near, self.next), cells[order]
        reach = centres[:, 2].max(initial=0)
        for top in range(0, len(self.cell), _BAND):
            span = top * self.pixel - reach, (top + _BAND) * self.pixel + reach
            first, last = np.searchsorted(centres[:, 1], span)
            best.fill(2**62)
            _three_nearest(best, top, self.pixel, centres[first:last])
            _share(*grids, best, top, self.pixel, centres[first:last], cells[first:last])


@compiled
def _strands(
    cell: np.ndarray,
    near: np.ndarray,
    next_: np.ndarray,
    veil: np.ndarray,
    rows: int,
    columns: int,
    row_stride: int,
    column_stride: int,
    pixel: float,
    left: np.ndarray,
    right: np.ndarray,
    veils: np.ndarray,
    ends: np.ndarray,
    slants: np.ndarray,
    cells: np.ndarray,
    see_through: float,
) -> None:
    per_pixel, per_step = 1 / pixel, 1 / STEP
    for top in range(0, rows, _BAND):
        for strand in range(len(left)):
            end = 0
            for row in range(top, min(top + _BAND, rows)):
                y = (row + 0.5) * pixel
                point = int(y * per_step)
                part = y * per_step - point
                left_step = left[strand, point + 1] - left[strand, point]
                right_step = right[strand, point + 1] - right[strand, point]
                x0 = left[strand, point] + part * left_step
                x1 = right[strand, point] + part * right_step
                behind = veils[strand, point] * (1 - part) + veils[strand, point + 1] * part
                while end < ends.shape[1] - 2 and 2 * y > ends[strand, end] + ends[strand, end + 1]:
                    end += 1
                slant, past_end = slants[strand, end], y - ends[strand, end]
                before, after = cells[strand, end], cells[strand, end + 1]
                # These turn distances along the axes into distances square to each wall.
                square0 = 1 / math.sqrt(1 + (left_step * per_step) ** 2)
                square1 = 1 / math.sqrt(1 + (right_step * per_step) ** 2)
                square_end = 1 / math.sqrt(1 + slant**2)
                first = max(math.ceil(x0 * per_pixel - 0.5), 0)
                for column in range(first, min(math.ceil(x1 * per_pixel - 0.5), columns)):
                    x = (column + 0.5) * pixel
                    past = past_end - slant * (x - (x0 + x1) / 2)
                    owner = after if past > 0 else before
                    if owner != SKIP:
                        at = np.uint64(row * row_stride + column * column_stride)
                        to_side = min((x - x0) * square0, (x1 - x) * square1)
                        to_end = _FAR if owner == OPEN else abs(past) * square_end
                        veil[at] = behind + see_through * max(1 - near[at] * 0.2, 0.0)
                        cell[at] = owner
                        near[at], next_[at] = min(to_side, to_end), max(to_side, to_end)


@compiled
def _ovals(
    cell: np.ndarray,
    near: np.ndarray,
    next_: np.ndarray,
    veil: np.ndarray,
    pixel: float,
    ovals: np.ndarray,
    warps: np.ndarray,
    cells: np.ndarray,
) -> None:
    for oval in range(len(ovals)):
        x, y, a, b = ovals[oval, 0], ovals[oval, 1], ovals[oval, 2], ovals[oval, 3]
        top, bottom = ovals[oval, 4], ovals[oval, 5]
        wide, high = 1.1 * a + 12, 1.1 * b + 12
        lower = min(oval + 1, len(ovals) - 1)
        first, last = max(y - high, top - 0.4 * a), min(y + high, bottom + 0.4 * ovals[lower, 2])
        start, stop = int((x - wide) / pixel), int((x + wide) / pixel) + 1
        for row in range(max(int(first / pixel), 0), min(int(last / pixel) + 1, cell.shape[0])):
            dy = (row + 0.5) * pixel - y
            for column in range(max(start, 0), min(stop, cell.shape[1])):
                dx = (column + 0.5) * pixel - x
                # The wall between two members of a multiple leans and bows as the lower one says.
                off = dx + x - ovals[lower, 0]
                roof = top + dx * (2 * warps[oval, 3] + warps[oval, 4] * dx / a)
                floor = bottom + off * (
                    2 * warps[lower, 3] + warps[lower, 4] * off / ovals[lower, 2]
                )
                to_neighbour = min(y + dy - roof, floor - y - dy)
                if to_neighbour < 0:
                    continue
                u, v = dx / a, dy / b
                warp = warps[oval, 0] * v + warps[oval, 1] * u * v + warps[oval, 2] * v * v
                depth = (1 - math.sqrt((u + warp) ** 2 + v * v)) * (a + b) / 2
                if depth > 0:
                    cell[row, column], veil[row, column] = cells[oval], 0
                    near[row, column] = min(depth, to_neighbour)
                    next_[row, column] = max(depth, min(to_neighbour, _FAR))
                else:
                    next_[row, column] = min(next_[row, column], max(near[row, column], -depth))
                    near[row, column] = min(near[row, column], -depth)


@compiled
def _three_nearest(best: np.ndarray, top: int, pixel: float, centres: np.ndarray) -> None:
    """Each entry of `best` holds a squared distance in its high bits, a centre in its low 24."""
    for centre in range(len(centres)):
        x, y = centres[centre, 0] / pixel - 0.5, centres[centre, 1] / pixel - 0.5 - top
        reach, weight, scale = centres[centre, 2] / pixel, centres[centre, 3], 256 * pixel**2
        for row in range(max(math.ceil(y - reach), 0), min(math.ceil(y + reach), best.shape[1])):
            base = scale * (row - y) ** 2 - 256 * weight
            start, stop = max(int(x - reach) + 1, 0), max(min(int(x + reach) + 1, best.shape[2]), 0)
            for column in range(np.uint64(start), np.uint64(stop)):
                entry = (int(base + scale * (np.int64(column) - x) ** 2) << 24) + centre
                first, second = best[0, row, column], best[1, row, column]
                best[0, row, column] = min(first, entry)
                best[1, row, column] = min(second, max(first, entry))
                best[2, row, column] = min(best[2, row, column], max(second, entry))


@compiled
def _share(
    cell: np.ndarray,
    near: np.ndarray,
    next_: np.ndarray,
    best: np.ndarray,
    top: int,
    pixel: float,
    centres: np.ndarray,
    cells: np.ndarray,
) -> None:
    for row in range(top, min(top + _BAND, cell.shape[0])):
        for column in range(cell.shape[1]):
            if cell[row, column] != OPEN:
                continue
            first = best[0, row - top, column]
            if first == 2**62:
                continue
            own = first & 0xFFFFFF
            nearest, second = near[row, column], next_[row, column]
            for rank in range(1, 3):
                entry = best[rank, row - top, column]
                if entry != 2**62:
                    other = entry & 0xFFFFFF
                    dx, dy = (
                        centres[own, 0] - centres[other, 0],
                        centres[own, 1] - centres[other, 1],
                    )
                    edge = ((entry - first) >> 24) / (512 * math.sqrt(dx * dx + dy * dy) + 1e-6)
                    nearest, second = min(nearest, edge), min(second, max(nearest, edge))
            cell[row, column], near[row, column], next_[row, column] = cells[own], nearest, second
