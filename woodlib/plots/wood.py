"""Pictures of wood: with scale bars, in galleries, and with their tissues named."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from woodlib.collection import Collection
from woodlib.images import rescale
from woodlib.plots.theme import BLUE, GREEN, ORANGE, WIDTH


class Picture(NamedTuple):
    """A grey image in [0, 1] or an RGB one, with its title and its µm/px if they are known."""

    pixels: np.ndarray
    title: str = ""
    um_per_px: float | None = None


def picture_of(collection: Collection, name: str, title: str = "", side: int = 600) -> Picture:
    """The collection's image of this `name`, in colour, reduced to at most `side` pixels."""
    one = collection.subset(collection.table["name"] == name)
    pixels = one.sources()[0].read_colour()
    factor = min(1, side / max(pixels.shape[:2]))
    return Picture(rescale(pixels, factor), title, one.table["um_per_px"].iloc[0] / factor)


def show_image(ax: Axes, pixels: np.ndarray, um_per_px: float | None = None) -> None:
    """Draw an image without axes, and with a scale bar if its resolution is known."""
    white = 255 if pixels.dtype == np.uint8 else 1
    ax.imshow(pixels, cmap="gray", vmin=0, vmax=white)
    ax.set(xticks=[], yticks=[], frame_on=False)
    if um_per_px and math.isfinite(um_per_px):
        length = bar_length(pixels.shape[1] * um_per_px)
        bar = AnchoredSizeBar(
            ax.transData,
            length / um_per_px,
            f"{length:g} µm",
            "lower right",
            pad=0.25,
            borderpad=0.3,
            size_vertical=pixels.shape[1] / 80,
            label_top=True,
            fontproperties={"size": 7},
        )
        bar.patch.set(alpha=0.8, linewidth=0)
        ax.add_artist(bar)


def bar_length(field: float) -> float:
    """The longest round length that takes at most a third of the `field`.

    >>> bar_length(1389), bar_length(30)
    (200, 10)
    """
    power = 10 ** math.floor(math.log10(field / 3))
    return max(step * power for step in (1, 2, 5) if step == 1 or step * power <= field / 3)


def gallery(
    pictures: Sequence[Picture | None],
    columns: int = 4,
    *,
    row_labels: Sequence[str] = (),
    italic: bool = False,
) -> Figure:
    """Pictures in reading order; `None` leaves a gap. `italic` is for titles that are species."""
    rows = math.ceil(len(pictures) / columns)
    shown = [picture for picture in pictures if picture is not None]
    side = min(2.5, WIDTH / columns)
    tallest = min(1.5, max(one.pixels.shape[0] / one.pixels.shape[1] for one in shown))
    titles = [_wrapped(one.title, side) if one else "" for one in pictures]
    lines = sum(
        max(len(title.splitlines()) for title in titles[start : start + columns])
        for start in range(0, len(titles), columns)
    )
    size = (side * columns, rows * side * tallest * (0.96 if row_labels else 1) + 0.17 * lines)
    figure, axes = pyplot.subplots(rows, columns, figsize=size, squeeze=False)
    style = "italic" if italic else "normal"
    for ax in axes.flat:
        ax.set(xticks=[], yticks=[], frame_on=False)
    for ax, picture, title in zip(axes.flat, pictures, titles, strict=False):
        if picture is not None:
            show_image(ax, picture.pixels, picture.um_per_px)
            ax.set_title(title, size=9, pad=3, style=style)
    for ax, label in zip(axes[:, 0], row_labels, strict=False):
        ax.set_ylabel(_wrapped(label, side * tallest), size=9)
    return figure


def _wrapped(text: str, inches: float) -> str:
    lines = text.splitlines()
    return "\n".join(textwrap.fill(line, int(13 * inches), max_lines=3) for line in lines)


def labelled_tissues(
    sections: Mapping[str, tuple[np.ndarray, np.ndarray]], names: Sequence[str], um_per_px: float
) -> Figure:
    """Each plane's image, with a line from each tissue's name to it, above its coloured mask.

    `sections` gives each plane's pixels, and the position in `names` of each pixel's tissue.
    """
    colours = np.array([to_rgb(colour) for colour in (BLUE, ORANGE, "#dddddd", GREEN)])
    figure, axes = pyplot.subplots(2, len(sections), figsize=(WIDTH, 5.6), squeeze=False)
    for (above, below), (plane, (pixels, tissue)) in zip(axes.T, sections.items(), strict=True):
        show_image(above, pixels, um_per_px)
        above.set_title(plane)
        show_image(below, colours[tissue] * (0.55 + 0.45 * pixels.mean(2, keepdims=True) / 255))
        _name_tissues(above, tissue, names)
    key = [Patch(color=colour, label=name) for colour, name in zip(colours, names, strict=True)]
    figure.legend(handles=key, loc="outside lower center", ncols=len(names))
    return figure


def _name_tissues(ax: Axes, tissue: np.ndarray, names: Sequence[str]) -> None:
    """Point at a place deep inside each tissue. The rarest has the first choice."""
    height, width = tissue.shape
    y, x = np.indices(tissue.shape) / np.reshape([height, width], (2, 1, 1))
    free = (y > 0.08) & (y < 0.86)  # clear of the title and the scale bar
    present, areas = np.unique(tissue, return_counts=True)
    for number in present[np.argsort(areas)]:
        inside = np.pad(tissue == number, 1).astype(np.uint8)
        depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3)[1:-1, 1:-1]
        best = np.argmax(depth * np.where(free, 1, 0.001) * (1 - abs(x - 0.5)))
        row, column = np.unravel_index(best, depth.shape)
        free &= abs(y - row / height) > 0.12  # each name gets a band of the image to itself
        left = column > width / 2
        ax.annotate(
            names[number],
            (float(column), float(row)),
            (-18 if left else 18, 3),
            textcoords="offset points",
            ha="right" if left else "left",
            size=8,
            bbox={"boxstyle": "round,pad=0.2", "facecolor": "white", "linewidth": 0.5},
            arrowprops={"arrowstyle": "-|>", "color": "black", "shrinkB": 0},
        ).set_in_layout(False)
