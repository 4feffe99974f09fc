"""`measure`: an image in, its characters out, and the reason for each that is missing."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from woodlib.anatomy.characters import (
    Vessels,
    earlywood_diameter,
    iawa_numbers,
    porosity,
    vessel_table,
)
from woodlib.anatomy.levels import blur_of
from woodlib.anatomy.section import Section, read_section
from woodlib.errors import Unsupported

CHARACTERS = (
    "vessel_diameter",
    "vessel_density",
    "vessel_fraction",
    "solitary_share",
    "porosity",
    "rays_per_mm",
    "earlywood_diameter",
    "long_multiple_share",
)
FEWEST_VESSELS = 5
FEWEST_FOR_POROSITY = 10
FEWEST_PIXELS_ACROSS = 4
MOST_BLUR_FOR_RAYS = 2.2  # beyond it, fibres look as smooth as rays


@dataclass(frozen=True, eq=False)
class Anatomy:
    """What was measured in one image. A character that is None has its reason in `reasons`."""

    shape: tuple[int, ...]  # of the image
    reasons: dict[str, str]
    vessels: Vessels = field(repr=False, default=Vessels(*np.empty((len(Vessels._fields), 0))))
    section: Section | None = field(repr=False, default=None)
    vessel_diameter: float | None = None  # mean tangential, of the lumen, in µm
    vessel_density: float | None = None  # per mm²
    vessel_fraction: float | None = None  # of the area
    solitary_share: float | None = None
    porosity: str | None = None
    rays_per_mm: float | None = None
    earlywood_diameter: float | None = None  # in ring-porous wood
    long_multiple_share: float | None = None  # of vessels, in radial multiples of four or more

    @property
    def iawa(self) -> list[int] | None:
        return iawa_numbers(**vars(self)) or None

    def as_dict(self) -> dict[str, Any]:
        """The characters, `iawa` and `reasons`, ready for JSON."""
        return {name: getattr(self, name) for name in (*CHARACTERS, "iawa", "reasons")}

    def vessel_labels(self) -> np.ndarray:
        """The image with n + 1 in the lumen of row n of `vessels`, and 0 elsewhere."""
        if not self.section:
            return np.zeros(self.shape, np.int32)
        numbers = self.section.is_vessel.cumsum() * self.section.is_vessel
        return self._at_full_size(numbers.astype(np.int32)[self.section.labels])

    def ray_mask(self) -> np.ndarray:
        if not self.section:
            return np.zeros(self.shape, bool)
        return self._at_full_size(self.section.in_ray.view(np.uint8)).view(bool)

    def _at_full_size(self, labels: np.ndarray) -> np.ndarray:
        return cv2.resize(labels, self.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def measure(image: np.ndarray, um_per_px: float | None) -> Anatomy:
    """Measure the vessels and rays of a grey micrograph of a transverse section.

    >>> measure(np.zeros((300, 300)), None).reasons["vessel_density"]
    'no scale: give um_per_px'
    """
    image = np.asarray(image)
    try:
        section = read_section(image, um_per_px)
    except Unsupported as reason:
        return Anatomy(image.shape, dict.fromkeys((*CHARACTERS, "iawa"), str(reason)))
    assert um_per_px
    vessels = vessel_table(section, image.shape)
    values: dict[str, Any] = {
        "vessel_diameter": vessels.mean(vessels.tangential_diameter),
        "vessel_density": float(vessels.weight.sum() / section.mm2),
        "vessel_fraction": float(vessels.area.sum() / 1e6 / section.mm2),
        "solitary_share": vessels.mean(vessels.group_size == 1),
        "porosity": porosity(section),
        "rays_per_mm": section.rays_per_mm,
        "earlywood_diameter": earlywood_diameter(section, vessels),
        "long_multiple_share": vessels.mean(vessels.in_radial_multiple & (vessels.group_size > 3)),
    }
    reasons = _doubts(values, vessels, um_per_px)
    if blur_of(section.even) > MOST_BLUR_FOR_RAYS:
        reasons["rays_per_mm"] = "too coarse: the image is too blurred to tell rays from fibres"
    sure = {name: value for name, value in values.items() if name not in reasons}
    if not iawa_numbers(**sure):
        reasons["iawa"] = reasons["vessel_diameter"]
    return Anatomy(image.shape, reasons, vessels, section, **sure)


def _doubts(values: dict[str, Any], vessels: Vessels, um_per_px: float) -> dict[str, str]:
    whole = np.count_nonzero(vessels.weight)
    few = f"too few vessels: {whole} lie whole in the field"
    width = np.average(vessels.tangential_diameter, weights=vessels.area) / um_per_px
    if width < FEWEST_PIXELS_ACROSS:
        return dict.fromkeys(CHARACTERS, f"too coarse: the vessels are {width:.1f} pixels wide")
    reasons = {}
    if values["porosity"] != "ring-porous":
        reasons["earlywood_diameter"] = "not ring-porous"
    elif values["earlywood_diameter"] is None:
        reasons["earlywood_diameter"] = "too few vessels: the edge cuts every earlywood pore"
    if whole < FEWEST_FOR_POROSITY:
        reasons |= dict.fromkeys(("porosity", "earlywood_diameter"), few)
    if whole < FEWEST_VESSELS:
        reasons |= {name: few for name in CHARACTERS if name != "rays_per_mm"}
    if values["rays_per_mm"] < 1:
        reasons["rays_per_mm"] = "no rays can be made out"
    return reasons
