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
RAY_CELL_WIDTH = 15.0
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
    contrast = max(traits.ring_contrast, 0.8 * traits.ring_porous)
    latewood = contrast * (0.6 * np.exp(-((left / 65) ** 2)) + 0.4 * (grown / rings[ring]) ** 2)

    vessel_size, frequency = 1 - 0.5 * latewood, np.ones(len(y))
    if traits.ring_porous:
        # Each spring makes a row of wide pores: as many as fit, or a third of all the vessels.
        pores = np.abs(grown / traits.vessel_diameter - 1.6) < 0.6
        in_ring = traits.vessel_density * traits.ring_width / 1e6
        share = min(1 / (3.2 * traits.vessel_diameter) / in_ring, 1 / 3)
        crowding = share / (1 - share) * traits.ring_width / (1.2 * traits.vessel_diameter)
        frequency = np.where(
            pores, crowding, np.where(grown < 3.2 * traits.vessel_diameter, 0.2, 1.3)
        )
        vessel_size[pores] = 3
    vessels = _vessels(traits, rays, vessel_size, frequency, width, height, rng)
    parenchyma = _parenchyma(traits, vessels, width, len(y), rng)
    if traits.parenchyma == "aliform":  # as in many legumes, a marginal line closes each ring
        parenchyma[left < 2 * traits.fibre_diameter * contrast] = True
    return Layout(rays, vessels, parenchyma, latewood)


def ray_outline(along: Any) -> Any:
    """A ray's width as a share of its widest, from one tip (-1) to the other (1)."""
    return np.maximum(1 - np.abs(along) ** 2.5, 0) ** 0.8


def _vessels(
    traits: Traits,
    rays: np.ndarray,
    size_by_row: np.ndarray,
    frequency: np.ndarray,
    width: float,
    height: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Solitary vessels and radial multiples, which keep clear of each other."""
    wanted = int(traits.vessel_density * width * height / 1e6 + rng.random())
    # Steps of the golden ratio give every part of the ring its share, however many we use.
    turns = (rng.random() + 0.618034 * np.arange(wanted)) % 1
    y = np.interp(
        turns, frequency.cumsum() / frequency.sum(), np.linspace(0, height, len(frequency))
    )
    companions = (traits.vessel_grouping - 1) * (size_by_row < 2)  # earlywood pores stand alone
    members = (1 + rng.poisson(companions[(y / STEP).astype(int)])).clip(1, _LONGEST_MULTIPLE)
    members = np.diff(np.minimum(members.cumsum(), wanted), prepend=0)
    present = np.arange(_LONGEST_MULTIPLE) < members[members > 0, None]
    groups = len(present)
    y = y[:groups, None]
    size = size_by_row[(y / STEP).astype(int)] / np.average(
        size_by_row, weights=frequency * (1 + companions)
    )
    size = size * scatter(rng, 0.14, (groups, 1)) * scatter(rng, 0.16, present.shape)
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
    try_y = (y + rng.normal(0, 1, try_x.shape) * radius[:, None] * np.arange(_TRIES) / 25) % height
    clearance = 0.5 * traits.ray_width + 0.6 * traits.fibre_diameter
    # The first tries ask for more room than is needed, which spreads the vessels evenly.
    elbow = 750 * math.sqrt(traits.vessel_grouping / traits.vessel_density)
    elbows = elbow * np.maximum(1 - np.arange(_TRIES) / (6 if traits.ring_porous else 20), 0)
    chosen = _first_free(try_x, try_y, radius + clearance / 2, reach, elbows, np.argsort(-radius))
    x, y = (tried[np.arange(groups), chosen, None] for tried in (try_x, try_y))

    x = x + (below - share) * rng.normal(0, 0.08, (groups, 1))
    top, bottom = y + below - 2 * share, y + below
    top[:, 0] = -np.inf
    bottom[np.arange(groups), present.sum(1) - 1] = np.inf
    table = np.stack([x, y + below - share, half_width, half_height, top, bottom], axis=-1)
    return table[present & (chosen >= 0)[:, None]]


@compiled
def _first_free(
    x: np.ndarray,
    y: np.ndarray,
    radius: np.ndarray,
    reach: np.ndarray,
    elbow: np.ndarray,
    order: np.ndarray,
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
                    if (
                        dx**2 + max(dy, 0.0) ** 2
                        < max(radius[new] + radius[old], elbow[attempt]) ** 2
                    ):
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
        y = STEP * np.arange(rows)[:, None] + 22 * waves(rng, shape, 45, 45)
        phase = (y / traits.band_spacing + rng.random()) % 1
        thickness = 3.4 * cell * amount * (1 + 0.25 * waves(rng, shape, 30, 30))
        plan[phase < np.minimum(thickness / traits.band_spacing, 0.5)] = 1
    sheath = cell * amount * (1.5 if traits.parenchyma in ("vasicentric", "aliform") else 0.45)
    sheath *= min(traits.vessel_diameter / 140, 1)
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
