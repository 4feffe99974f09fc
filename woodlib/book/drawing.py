"""A matplotlib figure as files, for the screen and for print. An unchanged one is drawn once."""

import io
from types import BuiltinMethodType
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.transforms import TransformNode
from PIL import Image

from woodlib import cache, keys

PRINT_DPI = 300
SCREEN_DPI = 150

_TIGHT: dict[str, Any] = {"bbox_inches": "tight", "pad_inches": 0.05}


class Drawing(NamedTuple):
    screen: bytes
    kind: str  # of that file: jpeg or png
    size: tuple[int, int]
    printed: dict[str, bytes]  # by suffix


def draw(figure: Figure, for_print: bool) -> Drawing:
    style = dict.copy(matplotlib.rcParams) | {"backend": matplotlib.__version__}
    name = _FigureReader((_draw, figure, style, for_print)).key
    return cache.fetch(
        cache.entry("figures", name) if name else None, lambda: _draw(figure, for_print)
    )


def _draw(figure: Figure, for_print: bool) -> Drawing:
    dpi, printed = PRINT_DPI if for_print else SCREEN_DPI, {}
    pixels = io.BytesIO(_saved(figure.savefig, format="tiff", dpi=dpi, **_TIGHT))
    image = Image.open(pixels).convert("RGB")
    if for_print:
        printed[".png"] = _saved(image.save, format="png", dpi=(dpi, dpi), compress_level=1)
        figure.set_layout_engine("none")  # laid out once is enough
        # Type 42 fonts keep the text as text, for an editor or a publisher.
        with matplotlib.rc_context({"pdf.fonttype": 42, "pdf.compression": 1}):
            options = {"format": "pdf", "dpi": dpi, "metadata": {"CreationDate": None}}
            printed[".pdf"] = _saved(figure.savefig, **options, **_TIGHT)
    image = image.reduce(dpi // SCREEN_DPI)
    kind = "jpeg" if any(axes.images for axes in figure.axes) else "png"
    screen = _saved(image.save, format=kind, quality=88, subsampling=0, compress_level=3)
    return Drawing(screen, kind, image.size, printed)


def _saved(save: Any, **options: Any) -> bytes:
    save(file := io.BytesIO(), **options)
    return file.getvalue()


class _FigureReader(keys.Reader):
    """Reads all that matplotlib would pickle, less the addresses, which differ in each process."""

    libraries = keys.Reader.libraries | {"cycler", "matplotlib", "mpl_toolkits", "seaborn"}

    def __init__(self, parts: tuple[Any, ...]) -> None:
        self.met: dict[int, tuple[int, Any]] = {}
        super().__init__(parts)

    def persistent_id(self, obj: Any) -> Any:
        if type(obj).__module__.startswith("matplotlib"):  # these refer to each other in circles
            if id(obj) in self.met:
                return self.met[id(obj)][0]
            self.met[id(obj)] = len(self.met), obj
        if isinstance(obj, BuiltinMethodType) and obj.__qualname__ == "list.remove":
            return "remove"  # how each artist would leave its axes
        return super().persistent_id(obj)

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, TransformNode):
            return type(obj), (), vars(obj) | {"_parents": None}
        return NotImplemented
