"""From the vessels and rays of a section to the characters of the IAWA list."""

from bisect import bisect
from typing import NamedTuple

import numpy as np

from woodlib.anatomy.levels import PIXEL
from woodlib.anatomy.section import Section
from woodlib.anatomy.vessels import BAND, widest_by_season

POROSITIES = {"ring-porous": 3, "semi-ring-porous": 4, "diffuse-porous": 5}


class Vessels(NamedTuple):
    """One value for each vessel. Places are in the image's pixels, and sizes in µm and µm²."""

    x: np.ndarray
    y: np.ndarray
    tangential_diameter: np.ndarray
    radial_diameter: np.ndarray
    area: np.ndarray
    group_size: np.ndarray  # 1 for a solitary vessel
    in_radial_multiple: np.ndarray
    weight: np.ndarray  # how many vessels it stands for; 0 if the edge cuts it

    def mean(self, values: np.ndarray) -> float:
        """The mean of a value over the vessels, unbiased by the edge."""
        return float(np.average(values, weights=self.weight))


def vessel_table(section: Section, shape: tuple[int, ...]) -> Vessels:
    """The vessels of a section that was read from an image of this shape."""
    lumens, field = section.lumens, np.array(section.even.shape[::-1])
    # A wide vessel is more often cut by the edge than a narrow one. So each whole vessel counts
    # for 1 / its chance of lying whole in the field (the correction of Miles and Lantuéjoul).
    weight = ~lumens.cut * field.prod() / (field - lumens.box - 1).clip(1).prod(axis=1)
    group = _groups(section.pairs, len(weight))
    size = np.bincount(group)[group]
    radial = (size > 1) & ~np.isin(group, group[section.pairs[~section.radial]])
    x, y = ((np.column_stack([lumens.x, lumens.y]) + 0.5) * shape[::-1] / field - 0.5).T
    sizes = PIXEL * lumens.across, PIXEL * lumens.along, PIXEL**2 * lumens.area
    return Vessels(*(column[section.is_vessel] for column in (x, y, *sizes, size, radial, weight)))


def _groups(pairs: np.ndarray, count: int) -> np.ndarray:
    """For each label, the lowest label that a chain of pairs joins it to."""
    group = np.arange(count)
    while (group[pairs[:, 0]] != group[pairs[:, 1]]).any():
        np.minimum.at(group, pairs, group[pairs[:, ::-1]])
    return group


def seasons(section: Section) -> tuple[float, float, float]:
    """The widest vessels of the earlywood and of the latewood in µm, and the earlywood's crowding.

    That is the share of a tangential line that wide vessels fill, where they are densest.
    """
    width = PIXEL * section.lumens.across * section.is_vessel
    widest, (strip, band) = widest_by_season(section.lumens, width)
    early, late = np.quantile(widest[widest > 0], [0.93, 0.1])
    filled = np.zeros(widest.shape)
    np.add.at(filled, (strip, band), width * (width > 0.6 * early))
    in_rows = [np.convolve(row, np.ones(250 // BAND)).max() for row in filled]
    return float(early), float(late), sum(in_rows) / (PIXEL * np.sqrt(section.even.size))


def porosity(section: Section) -> str:
    """By how much wider the earlywood's vessels are than the latewood's, if they form a ring."""
    early, late, crowding = seasons(section)
    if crowding < 0.16 or early < 1.85 * late:
        return "diffuse-porous"
    return "ring-porous" if early > 2.6 * late else "semi-ring-porous"


def earlywood_diameter(section: Section, vessels: Vessels) -> float | None:
    """The mean tangential diameter of the wide pores; None if the edge cuts them all."""
    weight = vessels.weight * (vessels.tangential_diameter > seasons(section)[0] / 2)
    return float(np.average(vessels.tangential_diameter, weights=weight)) if weight.any() else None


def iawa_numbers(
    *,
    porosity: str | None = None,
    vessel_diameter: float | None = None,
    earlywood_diameter: float | None = None,
    vessel_density: float | None = None,
    solitary_share: float | None = None,
    long_multiple_share: float | None = None,
    rays_per_mm: float | None = None,
    **_others: object,
) -> list[int]:
    """The IAWA features of these characters. One that is None gives none.

    >>> iawa_numbers(porosity="diffuse-porous", vessel_diameter=120, vessel_density=8)
    [5, 42, 47]
    """
    numbers = [POROSITIES[porosity]] if porosity else []
    if porosity == "ring-porous":  # the list sizes its earlywood alone, and codes no density
        vessel_diameter, vessel_density = earlywood_diameter, None
    numbers += [9] * ((solitary_share or 0) >= 0.9) + [10] * ((long_multiple_share or 0) >= 0.15)
    for value, first, limits in (
        (vessel_diameter, 40, (50, 100, 200)),
        (vessel_density, 46, (5, 20, 40, 100)),
        (rays_per_mm, 114, (4, 12)),
    ):
        if value is not None:
            numbers.append(first + bisect(limits, value))
    return numbers
