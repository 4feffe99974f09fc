"""The pictures of a case report, each with its scale bar."""

import base64
from html import escape

import cv2
import numpy as np

from woodlib.anatomy import measure
from woodlib.anatomy.outlines import outlined
from woodlib.identifier.view import Sighting
from woodlib.images import as_jpeg, rescale, stretch
from woodlib.screening.marks import wood_box

_SIDE = 800  # pixels
_BARS = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000)  # µm


def query(seen: Sighting) -> tuple[bytes, bool]:
    """The image as it was photographed, and whether vessels could be outlined on it."""
    if isinstance(seen.source, np.ndarray):
        grey = stretch(seen.source)
        rgb = cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=255), cv2.COLOR_GRAY2RGB)
    else:
        grey, rgb = seen.source.read(), seen.source.read_colour()
    picture = rescale(rgb, _SIDE / max(grey.shape)).copy()
    box = wood_box(grey)
    found = measure(grey[box], seen.um_per_px if seen.plane == "transverse" else None)
    if found.vessel_diameter:
        gain = _SIDE / max(grey.shape)
        shown = tuple(slice(round(span.start * gain), round(span.stop * gain)) for span in box)
        drawn, size = outlined(rgb[box], found, rays=False), picture[shown].shape[1::-1]
        picture[shown] = cv2.resize(drawn, size, interpolation=cv2.INTER_AREA)
    width = seen.um_per_px and seen.um_per_px * grey.shape[1]
    return _with_bar(picture, width), bool(found.vessel_diameter)


def reference(jpeg: bytes, width: float | None) -> bytes:
    rgb = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
    return _with_bar(rescale(rgb, 320 / len(rgb)), width)


def figure(jpeg: bytes, caption: str, file: str = "") -> str:
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    legend = f'<figcaption>{escape(caption)} <div class="file">{escape(file)}</div></figcaption>'
    return f'<figure><img src="{source}" alt="{escape(file or caption)}">{legend}</figure>'


def _with_bar(rgb: np.ndarray, width: float | None) -> bytes:
    """As JPEG, over a white strip with a scale bar if the picture's `width` in µm is known."""
    across = rgb.shape[1]
    if width:
        um = max([bar for bar in _BARS if bar <= width / 3], default=_BARS[0])
        high, length = round(14 + across / 28), round(across * um / width)
        strip = np.full((high, across, 3), 255, np.uint8)
        strip[high * 2 // 5 : high * 3 // 5, :length] = 0
        text, place = f"{um / 1000:g} mm", (length + 8, high * 4 // 5)
        cv2.putText(
            strip, text, place, cv2.FONT_HERSHEY_SIMPLEX, high / 42, (0, 0, 0), 1, cv2.LINE_AA
        )
        rgb = np.vstack([rgb, strip])
    return as_jpeg(rgb, 80)
