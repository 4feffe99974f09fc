"""The anatomy of a wood, and how it is inherited from family to genus, species and tree."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from woodlib.errors import WoodlibError, suggest
from woodlib.simulate.chance import scatter, stream

PARENCHYMA = ("vasicentric", "aliform", "diffuse", "banded")
SAMPLE_VARIATION = 0.3  # within a tree, as a share of the default variation between trees
REACH = 2.5  # a trait may lie this many times below or above the range of the species


def _trait(default: float, low: float, high: float, cv: float, lengthwise: bool = False) -> Any:
    """Species lie from `low` to `high`, and their trees vary with a coefficient of `cv`."""
    return field(default=default, metadata={"range": (low, high), "cv": cv, "long": lengthwise})


@dataclass(frozen=True)
class Traits:
    """What an anatomist would measure. Sizes are means, in µm; see the manual for each."""

    vessel_diameter: float = _trait(110, 50, 200, 0.12)
    vessel_density: float = _trait(14, 4, 70, 0.20)
    vessel_grouping: float = _trait(1.4, 1.05, 2.0, 0.10)
    vessel_length: float = _trait(350, 200, 700, 0.12, lengthwise=True)
    fibre_diameter: float = _trait(18, 14, 25, 0.10)
    fibre_wall: float = _trait(3.6, 2.2, 5.2, 0.15)
    fibre_length: float = _trait(1100, 700, 1700, 0.10, lengthwise=True)
    ray_width: float = _trait(36, 14, 75, 0.15)
    rays_per_mm: float = _trait(7, 4, 12, 0.12)
    ray_height: float = _trait(350, 180, 750, 0.15, lengthwise=True)
    ray_cell_height: float = _trait(19, 14, 27, 0.10, lengthwise=True)
    ray_cell_length: float = _trait(80, 45, 130, 0.12)
    parenchyma_amount: float = _trait(1, 0.6, 1.6, 0.20)
    band_spacing: float = _trait(320, 200, 520, 0.15)
    ring_width: float = _trait(1300, 700, 2200, 0.20)
    ring_contrast: float = _trait(0.6, 0.35, 0.9, 0.10)
    deposits: float = _trait(0.2, 0.05, 0.6, 0.20)
    parenchyma: str = "vasicentric"
    ring_porous: bool = False
    storied: bool = False

    def __post_init__(self) -> None:
        if self.parenchyma not in PARENCHYMA:
            raise WoodlibError(
                f"parenchyma cannot be {self.parenchyma!r}. {suggest(self.parenchyma, PARENCHYMA)}"
            )
        for name, (least, most) in _LIMITS.items():
            if not least <= getattr(self, name) <= most:
                raise WoodlibError(
                    f"{name} cannot be {getattr(self, name)!r}. "
                    f"Give a number from {least:g} to {most:g}."
                )


_MEASURED = {trait.name: trait.metadata for trait in fields(Traits) if trait.metadata}
_LIMITS = {
    name: (about["range"][0] / REACH, about["range"][1] * REACH)
    for name, about in _MEASURED.items()
} | {"vessel_grouping": (1.0, 4.0), "ring_contrast": (0.0, 1.0), "deposits": (0.0, 1.0)}


def species_traits(index: int, seed: int = 0) -> Traits:
    """The anatomy of species number `index`: its family's, changed by its genus and by itself."""
    genus, second = divmod(index, 2)
    of_family, of_genus, own = (
        stream(seed, rank, number).standard_normal(len(_MEASURED))
        for rank, number in (("family", genus // 2), ("genus", genus), ("species", index))
    )
    # In every third genus the two species are near twins in the transverse plane.
    twins = genus % 3 == 1
    if twins:
        lengthwise = [about["long"] for about in _MEASURED.values()]
        own = np.where(lengthwise, 1.5 if second else -1.5, 0.3 * own)
    scores = dict(zip(_MEASURED, 0.6 * of_family + 0.7 * of_genus + 0.35 * own, strict=True))
    # Woods with wide vessels have few of them, and likewise with rays.
    scores["vessel_density"] = 0.4 * scores["vessel_density"] - 0.9 * scores["vessel_diameter"]
    scores["rays_per_mm"] = 0.7 * scores["rays_per_mm"] - 0.7 * scores["ray_width"]
    values = {}
    for name, score in scores.items():
        low, high = _MEASURED[name]["range"]
        values[name] = low * (high / low) ** ((1 + math.erf(score / math.sqrt(2))) / 2)
    # The kinds are dealt in turn, so that a small collection shows them all.
    kind = Traits(
        parenchyma=PARENCHYMA[genus % len(PARENCHYMA)],
        ring_porous=genus % 5 == 4,
        storied=(twins and not second) or genus % 7 == 3,
    )
    if kind.ring_porous:  # most of its vessels are the many narrow ones of the latewood
        values["vessel_diameter"] *= 0.65
        values["vessel_density"] *= 2.5
    return _feasible(kind, values)


def vary(traits: Traits, rng: np.random.Generator, amount: float) -> Traits:
    """An individual of the kind `traits`. An `amount` of 1 is the usual variation between trees."""
    values = {
        name: getattr(traits, name) * scatter(rng, amount * about["cv"])
        for name, about in _MEASURED.items()
    }
    return _feasible(traits, values)


def _feasible(kind: Traits, values: dict[str, Any]) -> Traits:
    """Leave room for the fibres between vessels and rays, and for a lumen in each fibre."""
    room = 0.16 if kind.ring_porous else 0.25
    vessel_area = math.pi / 4 * (values["vessel_diameter"] / 1000) ** 2
    values["vessel_density"] = min(values["vessel_density"], room / vessel_area)
    values["rays_per_mm"] = min(values["rays_per_mm"], 450 / values["ray_width"])
    values["fibre_wall"] = min(values["fibre_wall"], 0.36 * values["fibre_diameter"])
    bounded: dict[str, Any] = {
        name: float(min(max(values[name], least), most)) for name, (least, most) in _LIMITS.items()
    }
    return replace(kind, **bounded)
