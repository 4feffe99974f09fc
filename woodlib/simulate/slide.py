"""What the laboratory adds to the wood: cutting, staining, mounting and the microscope."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from woodlib.errors import WoodlibError
from woodlib.simulate.chance import scatter, waves

MAX_TILT = 4.0
_LIMITS = {
    "stain": (0.2, 4),
    "browning": (-3, 3),
    "thickness": (5, 60),
    "blur": (0.2, 10),
    "brightness": (0.5, 1.1),
    "warmth": (-0.2, 0.2),
    "vignette": (0, 0.5),
    "tilt": (-MAX_TILT, MAX_TILT),
    "knife_marks": (0, 0.5),
    "knife_angle": (-180, 180),
}


@dataclass(frozen=True)
class Slide:
    """How the sections of one tree were made and photographed."""

    stain: float = 1.0  # the strength of the safranin
    browning: float = 0.0  # its hue, from pink (negative) to brick red
    thickness: float = 20.0  # µm
    blur: float = 0.9  # µm, the standard deviation of the point spread
    brightness: float = 0.95  # of the empty field, as a share of white
    warmth: float = 0.01  # of the lamp: more red and less blue
    vignette: float = 0.05  # the light lost in the corners
    tilt: float = 0.0  # degrees
    knife_marks: float = 0.04  # streaks, as a share of the thickness
    knife_angle: float = 30.0  # degrees from the vertical

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            if not least <= getattr(self, name) <= most:
                raise WoodlibError(
                    f"{name} cannot be {getattr(self, name)!r}. "
                    f"Give a number from {least:g} to {most:g}."
                )


def random_slide(rng: np.random.Generator, amount: float) -> Slide:
    """One tree's slide. An `amount` of 0 gives `Slide()`, and 1 the spread in a laboratory."""
    factors = {"stain": 0.2, "thickness": 0.15, "blur": 0.3, "vignette": 0.5, "knife_marks": 0.6}
    shifts = {"browning": 0.7, "brightness": 0.03, "warmth": 0.02, "tilt": 1.5, "knife_angle": 25}
    values = {
        name: getattr(Slide, name) * scatter(rng, amount * cv) for name, cv in factors.items()
    }
    values |= {name: rng.normal(getattr(Slide, name), amount * sd) for name, sd in shifts.items()}
    return Slide(**{name: float(np.clip(values[name], *_LIMITS[name])) for name in values})


def photograph(
    section: np.ndarray, slide: Slide, resolution: float, rng: np.random.Generator
) -> np.ndarray:
    """Add uneven thickness, knife marks, the lamp and the camera's noise to an RGB section."""
    height, width = section.shape[:2]
    span = resolution * math.hypot(height, width)
    # Each nick in the blade drags a line across the whole section. These are drawn 4 µm apart.
    points = math.ceil(span / 4) + 2
    nicks = (rng.random((1, points)) < 0.015) * rng.normal(0, 12, (1, points))
    streaks = cv2.GaussianBlur(nicks.astype(np.float32), (0, 0), 1.5)
    streaks += 0.4 * waves(rng, (1, points), 1, 12)
    angle = math.radians(slide.knife_angle)
    dx, dy = resolution / 4 * math.cos(angle), resolution / 4 * math.sin(angle)
    onto = np.array([[dx, dy, (points - dx * (width - 1) - dy * (height - 1)) / 2], [0, 0, 0]])
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    extra = cv2.warpAffine(streaks, onto, (width, height), flags=flags, borderMode=border)
    patch = round(300 / resolution, 6)
    extra = slide.knife_marks * extra + 0.05 * waves(rng, (height, width), patch, patch)

    across = np.linspace(-1, 1, width, dtype=np.float32) ** 2
    down = np.linspace(-1, 1, height, dtype=np.float32)[:, None] ** 2
    lamp = slide.brightness * (1 - slide.vignette / 2 * (across + down))
    noise = 1.5 * rng.standard_normal((height, width), dtype=np.float32)
    colours = []
    for light, tint in zip(cv2.split(section), (slide.warmth, 0, -slide.warmth), strict=True):
        passed = light.astype(np.float32)
        passed *= 1 - extra * (1.5 - passed * (1.5 / 255))  # thicker wood passes less light
        colours.append((passed * lamp * (1 + tint) + noise + 0.5).clip(0, 255).astype(np.uint8))
    return cv2.merge(colours)
