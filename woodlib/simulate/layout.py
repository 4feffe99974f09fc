"""Where a block of wood has its rings, rays, vessels and parenchyma, seen on the end grain.

x is tangential and y is radial, in µm, with the bark at the top. The transverse plane draws
this plan cell by cell, and the other two planes cut through it, so the three agree.
"""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from woodlib.compiled import compiled
from woodlib.simulate.canvas import STEP
from woodlib.simulate.chance import scatter, waves
from woodlib.simulate.traits import Traits

VESSEL_WALL = 3.0
PARENCHYMA_SIZE = 1.3  # of a fibre's diameter
RAY_CELL_WIDTH = 14.0
_LONGEST_MULTIPLE = 5
_TRIES = 60


@dataclass(frozen=True)
class Layout:
    rays: np.ndarray  # the x of each, from before the left edge to beyond the right
    vessels: np.ndarray  # rows of x, y, half-width, half-height, and y of the walls above, below
    parenchyma: np.ndarray  # a map, STEP µm to the pixel
    latewood: np.ndarray  # for each row of that map, how flattened the fibres are, from 0 to 1

    def is_parenchyma(self, x: np.ndarray, y: np.ndarray) -> Any:
        height, width = self.parenchyma.shape
        rows, columns = (y / STEP).astype(int), (x / STEP).astype(int)
        return self.parenchyma[rows.clip(0, height - 1), columns.clip(0, width - 1)]

    def lateness(self, y: np.ndarray) -> Any:
        return self.latewood[(y / STEP).astype(int).clip(0, len(self.latewood) - 1)]

    def radial_positions(self, sizes: np.ndarray) -> Any:
        """The y of cells laid end to end along the last axis, flattened in the latewood."""
        unflattened = np.cumsum(STEP / (1 - 0.7 * self.latewood))
        y = STEP * np.arange(len(unflattened))
        return np.interp(sizes.cumsum(-1) - sizes / 2, unflattened, y, left=-1e4, right=-1e4)


def lay_out(traits: Traits, width: float, height: float, rng: np.random.Generator) -> Layout:
    spacing = 1000 / traits.rays_per_mm
    count = math.ceil(width / spacing) + 6
    rays = spacing * (np.arange(count) - 3 + rng.random() + rng.uniform(-0.27, 0.27, count))

    rings = traits.ring_width * scatter(rng, 0.15, math.ceil(1.6 * height / traits.ring_width) + 3)
    starts = rings.cumsum() - rings[0] * (1 + rng.random())
    y = STEP * np.arange(math.ceil(height / STEP) + 1)
    ring = np.searchsorted(starts, y)
    grown = starts[ring] - y  # since the spring
    left = rings[ring] - grown
    contrast = max(traits.ring_contrast, 0.7 * traits.ring_porous)
    latewood = contrast * (0.65 * np.exp(-left / 70) + 0.35 * (grown / rings[ring]) ** 2)

    if traits.ring_porous:
        vessel_size = 1 + 1.7 * np.exp(-((grown / (0.22 * rings[ring])) ** 4)) - 0.5 * latewood
    else:
        vessel_size = 1 - 0.5 * latewood
    vessels = _vessels(traits, rays, vessel_size, width, height, rng)
    return Layout(rays, vessels, _parenchyma(traits, vessels, width, len(y), rng), latewood)


def ray_outline(along: Any) -> Any:
    """A ray's width as a share of its widest, from one tip (-1) to the other (1)."""
    return np.maximum(1 - np.abs(along) ** 2.5, 0) ** 0.8


def _vessels(
    traits: Traits,
    rays: np.ndarray,
    size_by_row: np.ndarray,
    width: float,
    height: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Solitary vessels and radial multiples, which keep clear of each other."""
    wanted = int(traits.vessel_density * width * height / 1e6 + rng.random())
    members = rng.geometric(1 / traits.vessel_grouping, wanted).clip(1, _LONGEST_MULTIPLE)
    members = np.diff(np.minimum(members.cumsum(), wanted), prepend=0)
    present = np.arange(_LONGEST_MULTIPLE) < members[members > 0, None]
    groups = len(present)
    y = rng.uniform(0, height, (groups, 1))
    size = size_by_row[(y / STEP).astype(int)] / size_by_row.mean()
    size = size * scatter(rng, 0.17, (groups, 1)) * scatter(rng, 0.12, present.shape)
    half_width = traits.vessel_diameter / 2 * size + VESSEL_WALL
    solitary = present.sum(1, keepdims=True) == 1
    half_height = half_width * np.where(solitary, 1.18, 0.98) * scatter(rng, 0.07, present.shape)
    # The members of a multiple press each other flat.
    share = 0.62 * half_height * present
    below = 2 * share.cumsum(1) - share.sum(1, keepdims=True)
    radius = (half_width * present).max(1, initial=0)
    reach = np.maximum(((np.abs(below - share) + half_height) * present).max(1) - radius, 0)

    # Each group tries places between two rays, ever further from its first place in the ring.
    try_x = rng.uniform(0, width, (groups, _TRIES))
    gap = np.searchsorted(rays, try_x)
    middle, room = (rays[gap] + rays[gap - 1]) / 2, (rays[gap] - rays[gap - 1]) / 2
    try_x = middle + (try_x - middle) * np.maximum(1 - radius[:, None] / room, 0.35)
    try_y = (y + rng.normal(0, 1, try_x.shape) * radius[:, None] * np.arange(_TRIES) / 15) % height
    clearance = 0.5 * traits.ray_width + 0.6 * traits.fibre_diameter
    chosen = _first_free(try_x, try_y, radius + clearance / 2, reach, np.argsort(-radius))
    x, y = (tried[np.arange(groups), chosen, None] for tried in (try_x, try_y))

    x = x + (below - share) * rng.normal(0, 0.08, (groups, 1))
    top, bottom = y + below - 2 * share, y + below
    top[:, 0] = -np.inf
    bottom[np.arange(groups), present.sum(1) - 1] = np.inf
    table = np.stack([x, y + below - share, half_width, half_height, top, bottom], axis=-1)
    return table[present & (chosen >= 0)[:, None]]


@compiled
def _first_free(
    x: np.ndarray, y: np.ndarray, radius: np.ndarray, reach: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """For each group, in `order`, the first try that touches no earlier group, or -1."""
    chosen = order.copy()
    for turn in range(len(order)):
        new = order[turn]
        chosen[new] = -1
        for attempt in range(x.shape[1]):
            for earlier in range(turn):
                old = order[earlier]
                if chosen[old] >= 0:
                    dx = x[new, attempt] - x[old, chosen[old]]
                    dy = abs(y[new, attempt] - y[old, chosen[old]]) - reach[new] - reach[old]
                    if dx**2 + max(dy, 0.0) ** 2 < (radius[new] + radius[old]) ** 2:
                        break
            else:
                chosen[new] = attempt
                break
    return chosen


def _parenchyma(
    traits: Traits, vessels: np.ndarray, width: float, rows: int, rng: np.random.Generator
) -> np.ndarray:
    """Sheaths, wings and bands. Diffuse parenchyma is single cells: see `diffuse_share`."""
    shape = (rows, math.ceil(width / STEP) + 1)
    amount, cell = traits.parenchyma_amount, PARENCHYMA_SIZE * traits.fibre_diameter
    plan = np.zeros(shape, np.uint8)
    if traits.parenchyma == "banded":
        y = STEP * np.arange(rows)[:, None] + 22 * waves(rng, shape, 45, 55)
        phase = (y / traits.band_spacing + rng.random()) % 1
        thickness = 3 * cell * amount * (1 + 0.25 * waves(rng, shape, 30, 30))
        plan[phase < np.minimum(thickness / traits.band_spacing, 0.5)] = 1
    sheath = cell * amount * {"vasicentric": 1.6, "aliform": 1.6}.get(traits.parenchyma, 0.45)
    turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    x, y, half_width, half_height = vessels.T[:4, :, None]
    thick = sheath * scatter(rng, 0.2, (len(vessels), len(turn)))
    wing = (traits.parenchyma == "aliform") * amount * (0.8 * half_width + cell)
    wing = wing * scatter(rng, 0.25, x.shape) * np.cos(turn) ** 7
    outline_x = x + (half_width + thick) * np.cos(turn) + wing
    outline_y = y + (half_height + 0.8 * thick) * np.sin(turn) + wing * rng.normal(0, 0.15, x.shape)
    for outline in (np.stack([outline_x, outline_y], axis=-1) / STEP).astype(np.int32):
        cv2.fillPoly(plan, [outline], (1,))
    return plan.view(bool)


def diffuse_share(traits: Traits) -> float:
    """The share of the cells among the fibres that are parenchyma."""
    return 0.1 * traits.parenchyma_amount if traits.parenchyma == "diffuse" else 0.005
