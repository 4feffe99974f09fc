"""The truth under each pixel, and the file that keeps it beside an image."""

import os
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from woodlib.errors import WoodlibError
from woodlib.simulate.canvas import PARTS


class Mask(NamedTuple):
    """Indices into `TISSUES` and `PARTS`, for the centre of each pixel."""

    tissue: np.ndarray
    part: np.ndarray


def write_mask(mask: Mask, image_path: Path) -> None:
    """The file is a PNG under another suffix, so that nothing takes it for a picture of wood."""
    labels = mask.tissue * len(PARTS) + mask.part
    image_path.with_suffix(".mask").write_bytes(cv2.imencode(".png", labels)[1].tobytes())


def read_mask(image_path: str | os.PathLike[str]) -> Mask:
    """The mask of a simulated image."""
    path = Path(image_path).with_suffix(".mask")
    content = np.fromfile(path, np.uint8) if path.is_file() else np.empty(0, np.uint8)
    labels = cv2.imdecode(content, cv2.IMREAD_GRAYSCALE) if content.size else None
    if labels is None:
        raise WoodlibError(
            f"{image_path} has no mask: {path.name} is missing or damaged. "
            "Only simulated images have one; ask for masks when you simulate them."
        )
    return Mask(*np.divmod(labels, len(PARTS)))
