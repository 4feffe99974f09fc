"""The µm per pixel that an image file states."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

_MICROMETRES = {"nm": 1e-3, "um": 1.0, "mm": 1e3, "cm": 1e4}
_TIFF_UNITS = {3: "cm", 4: "mm", 5: "um"}  # not 2, the inch: programs write that unasked
_PRINTERS_DPI = (72, 96, 100, 120, 144, 150, 180, 200, 240, 254, 300, 350, 400, 600)
_COARSEST = 40  # µm/px. Beyond it, a resolution in cm is more likely a page's than a lens's.


def stated_scale(path: str | os.PathLike[str]) -> float | None:
    """The µm/px in a TIFF's OME, ImageJ or resolution tags. None if it has no credible one."""
    with suppress(Exception), Path(path).open("rb") as file:  # a damaged tag spoils no pixel
        if file.read(2) in (b"II", b"MM"):
            from woodlib.tiff import Tiff

            file.seek(0)
            size, unit = _pixel_size(Tiff(file))
            unit = re.sub(r"^(µ|μ|\\u00b5|&#181;|&#xb5;)m$|^micro.*", "um", unit.lower())
            scale = size * _MICROMETRES[unit]
            for_print = any(math.isclose(25400 / scale, dpi, rel_tol=1e-3) for dpi in _PRINTERS_DPI)
            if 0.01 < scale < (_COARSEST if unit == "cm" else 500) and not for_print:
                return float(f"{scale:.5g}")
    return None


def _pixel_size(image: Any) -> tuple[float, str]:
    ome = dict(
        re.findall(r"""PhysicalSizeX(\w*)=["']([^"']*)""", image.tiff.ome_metadata or "")[::-1]
    )
    if "" in ome:
        return float(ome[""]), ome.get("Unit", "um")
    pixels, length = image.page.tags.valueof("XResolution")
    unit = (image.tiff.imagej_metadata or {}).get("unit")
    return length / pixels, unit or _TIFF_UNITS[image.page.resolutionunit]
