"""One section, from traits to pixels."""

import math

import cv2
import numpy as np

from woodlib.errors import WoodlibError, suggest
from woodlib.simulate.canvas import PARTS, Canvas
from woodlib.simulate.masks import Mask
from woodlib.simulate.radial import draw_radial
from woodlib.simulate.slide import MAX_TILT, Slide, photograph
from woodlib.simulate.stain import stain
from woodlib.simulate.tangential import draw_tangential
from woodlib.simulate.traits import Traits
from woodlib.simulate.transverse import draw_transverse

SIZE = 320  # about 1 mm. SIFT finds a keypoint or two in every fibre, so more slows the book.
RESOLUTION = 2.94
_COARSEST = 2.0  # µm/px. Walls are drawn at least this finely, and then averaged.
_MOST_PIXELS = 50e6  # as drawn, before the averaging
_DRAW = {"transverse": draw_transverse, "tangential": draw_tangential, "radial": draw_radial}

Size = int | tuple[int, int]


def draw_section(
    traits: Traits | None = None,
    plane: str = "transverse",
    *,
    size: Size = SIZE,
    resolution: float = RESOLUTION,
    slide: Slide | None = None,
    seed: int | np.random.Generator = 0,
) -> tuple[np.ndarray, Mask]:
    """A simulated section as a uint8 RGB image, and its mask.

    `size` is a side in pixels, or (width, height), and `resolution` is in µm/px. The same
    seed and field of view give the same cells, whatever the resolution and the slide.

    >>> image, mask = draw_section(Traits(parenchyma="banded"), "radial", size=(96, 64))
    >>> image.shape, mask.tissue.shape
    ((64, 96, 3), (64, 96))
    """
    if plane not in _DRAW:
        raise WoodlibError(f"There is no plane {plane!r}. {suggest(str(plane), _DRAW)}")
    width, height = checked_size(size, resolution)
    traits, slide, rng = traits or Traits(), slide or Slide(), np.random.default_rng(seed)
    canvas = Canvas(*_field(width, height, resolution), min(resolution, _COARSEST))
    _DRAW[plane](canvas, traits, rng)
    image, labels = stain(canvas, slide, rng)

    fine = math.ceil(resolution / canvas.pixel)
    image = _view(image, canvas, slide, width * fine, height * fine, resolution / fine, smooth=True)
    image = cv2.GaussianBlur(image, (0, 0), slide.blur * fine / resolution)
    image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    labels = _view(labels, canvas, slide, width, height, resolution, smooth=False)
    return photograph(image, slide, resolution, rng), Mask(*np.divmod(labels, len(PARTS)))


def checked_size(size: Size, resolution: float) -> tuple[int, int]:
    """The width and height, if an image of this size and resolution can be drawn."""
    sides = tuple(size) if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2 or not all(
        isinstance(n, int | np.integer) and 32 <= n <= 6000 for n in sides
    ):
        raise WoodlibError(
            f"size cannot be {size!r}. Give a whole number of pixels from 32 to 6000."
        )
    if not isinstance(resolution, int | float | np.number) or not 0.2 <= resolution <= 50:
        raise WoodlibError(f"resolution cannot be {resolution!r}. Give 0.2 to 50 µm per pixel.")
    width, height = int(sides[0]), int(sides[1])
    if (
        math.prod(_field(width, height, resolution)) / min(resolution, _COARSEST) ** 2
        > _MOST_PIXELS
    ):
        raise WoodlibError(
            f"{width} x {height} pixels at {resolution:g} µm/px is too much wood to draw cell by "
            "cell: the limit is a field of about 13 mm square. Give a smaller size or a finer "
            "resolution."
        )
    return width, height


def _field(width: int, height: int, resolution: float) -> tuple[int, int]:
    """The wood to draw, in whole µm: enough to fill the picture at any tilt."""
    slack = math.sin(math.radians(MAX_TILT))
    wide, high = resolution * (width + slack * height), resolution * (height + slack * width)
    return round(wide) + 8, round(high) + 8


def _view(
    drawn: np.ndarray,
    canvas: Canvas,
    slide: Slide,
    width: int,
    height: int,
    pixel: float,
    smooth: bool,
) -> np.ndarray:
    """The middle of what was `drawn`, tilted as the slide is, in pixels of this size."""
    cos, sin = math.cos(math.radians(slide.tilt)), math.sin(math.radians(slide.tilt))
    turn = np.array([[cos, -sin], [sin, cos]]) * pixel / canvas.pixel
    centre = np.array([canvas.width, canvas.height]) / canvas.pixel / 2 - 0.5
    onto = np.column_stack([turn, centre - turn @ [(width - 1) / 2, (height - 1) / 2]])
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST)
    return cv2.warpAffine(drawn, onto, (width, height), flags=flags)
