"""Keypoints on the wood, what their descriptors hold, and the models that are built on them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import distance_transform_edt

from woodlib.features.patches import DESCRIBED, centres
from woodlib.plots.theme import BLUE, GREY, ORANGE, PALETTE, WIDTH
from woodlib.plots.wood import Picture, gallery, show_image


def middle(picture: Picture, places: np.ndarray, side: int) -> tuple[Picture, np.ndarray]:
    """The central `side` pixels of a picture, and all the keypoints in its coordinates."""
    top, left = (max(0, (length - side) // 2) for length in picture.pixels.shape[:2])
    pixels = picture.pixels[top : top + side, left : left + side]
    return picture._replace(pixels=pixels), places - [left, top, 0, 0]


def keypoints_on_wood(
    views: Sequence[tuple[Picture, np.ndarray]],
    columns: int = 2,
    span: float = 1,
    italic: bool = False,
) -> Figure:
    """Pictures, each with a circle of `span` diameters round each of its keypoints."""
    figure = gallery([picture for picture, _ in views], columns, italic=italic)
    figure.set_size_inches(figure.get_size_inches() * max(1, WIDTH / figure.get_figwidth()) ** 0.9)
    for ax, (picture, places) in zip(figure.axes, views, strict=False):
        height, width = picture.pixels.shape[:2]
        inside = (places[:, 0] < width) & (places[:, 1] < height) & (places[:, :2] > 0).all(axis=1)
        line = float(np.clip(25 / np.sqrt(inside.sum() + 1) * 2 / columns, 0.3, 1.3))
        _circles(ax, places[inside], span, edgecolors=ORANGE, facecolors="none", linewidths=line)
    return figure


def descriptor_parts(
    picture: Picture, place: np.ndarray, patch: np.ndarray, descriptor: np.ndarray
) -> Figure:
    """One keypoint on the wood, its patch with a star of gradients in each box, and 128 bars."""
    figure, (wood, turned, bars) = pyplot.subplots(
        1, 3, figsize=(WIDTH, 2.6), width_ratios=[1, 1, 1.25]
    )
    show_image(wood, picture.pixels)
    (x, y), side, angle = centres(place), DESCRIBED * place[2], place[3]
    corner = (x - side / 2, y - side / 2)
    frame = {"fill": False, "color": ORANGE, "linewidth": 2}
    wood.add_patch(Rectangle(corner, side, side, angle=angle, rotation_point="center", **frame))
    tip = (x + side / 2 * np.cos(np.radians(angle)), y + side / 2 * np.sin(np.radians(angle)))
    arrow = {"arrowstyle": "-|>", "color": ORANGE, "linewidth": 2, "shrinkA": 0, "shrinkB": 0}
    wood.annotate("", tip, (x, y), arrowprops=arrow)
    wood.set(title="1. a square round it", xlim=(x - side, x + side), ylim=(y + side, y - side))

    turned.imshow(patch, cmap="gray", vmin=-0.7, vmax=1, extent=(0, 4, 4, 0))
    row, column, direction = np.indices((4, 4, 8)).reshape(3, -1)
    start = column + 0.5 + 1j * (row + 0.5)
    end = start + 0.5 * descriptor / descriptor.max() * np.exp(-2j * np.pi * direction / 8)
    lines = [[(a.real, a.imag), (b.real, b.imag)] for a, b in zip(start, end, strict=True)]
    turned.add_collection(LineCollection(lines, colors=BLUE, linewidths=1.6))
    turned.hlines(range(5), 0, 4, color=ORANGE, linewidth=0.8, clip_on=False)
    turned.vlines(range(5), 0, 4, color=ORANGE, linewidth=0.8, clip_on=False)
    turned.set(title="2. gradients in 16 boxes", xlim=(0, 4), ylim=(4, 0))
    turned.set_axis_off()

    bars.bar(range(128), descriptor, width=1, color=BLUE)
    bars.set(title="3. the descriptor", xlabel="box and direction", ylabel="strength")
    bars.set_xticks(range(0, 129, 32))
    return figure


def wood_to_histogram(
    views: Sequence[tuple[Picture, np.ndarray]], codewords: Sequence[np.ndarray], size: int
) -> Figure:
    """Pictures with each keypoint in the colour of its codeword, above their histograms."""
    figure, axes = pyplot.subplots(
        2, len(views), figsize=(WIDTH, 5.4), height_ratios=[2.6, 1], squeeze=False
    )
    colours = np.resize(PALETTE, size)
    for (wood, bars), (picture, places), nearest in zip(axes.T, views, codewords, strict=True):
        show_image(wood, 0.35 + 0.65 * picture.pixels, picture.um_per_px)
        wood.autoscale(False)
        dots = {"s": 30, "edgecolors": "black", "linewidths": 0.3}
        wood.scatter(*centres(places).T, c=colours[nearest], **dots)
        wood.set_title(picture.title, style="italic", size=10)
        bars.bar(range(size), np.bincount(nearest, minlength=size), color=colours)
        bars.set(xlabel="codeword", ylabel="keypoints")
        bars.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        if bars is not axes[1, 0]:
            bars.sharey(axes[1, 0])
    axes[1, 0].autoscale(axis="y")
    return figure


def named_parts(picture: Picture, regions: Mapping[str, np.ndarray]) -> Figure:
    """A picture, with an arrow from each name in the margin to a pixel well inside its region."""
    figure, ax = pyplot.subplots(figsize=(WIDTH, 4))
    show_image(ax, picture.pixels, picture.um_per_px)
    height, width = picture.pixels.shape[:2]
    y, x = np.indices((height, width))
    for number, (name, region) in enumerate(regions.items()):
        level = height * (number + 0.5) / (len(regions) + 0.3)
        depth = distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
        merit = depth * np.exp(-(((y - level) / height * 8) ** 2) - (x / width - 0.8) ** 2 * 4)
        row, column = np.unravel_index(merit.argmax(), merit.shape)
        arrow = {"arrowstyle": "-|>", "color": "black", "shrinkB": 0, "relpos": (0, 0.5)}
        halo = {"path_effects": [withStroke(linewidth=3, foreground="white")]}
        ax.annotate(
            name, (column, row), (1.04 * width, level), va="center", arrowprops=arrow | halo
        )
    return figure


def three_models() -> Figure:
    """The second paper's three models, as boxes and arrows."""
    figure, ax = pyplot.subplots(figsize=(WIDTH, 2.5))
    boxes = {
        "image": (0.35, 1, GREY),
        "SIFT\nkeypoints": (1.5, 1, GREY),
        "their mean\ndescriptor": (3.1, 2, BLUE),
        "counts of\ncodewords": (3.1, 0.5, BLUE),
        "Model 1 (chapter 8)\nk-NN, LDA or SVM": (5.1, 2, ORANGE),
        "Model 2 (chapter 9)\nk-NN, LDA or SVM": (5.1, 1, ORANGE),
        "Model 3 (chapter 10)\nrandom forest": (5.1, 0, ORANGE),
    }
    texts = []
    for words, (x, y, colour) in boxes.items():
        box = {"boxstyle": "round,pad=0.5", "facecolor": f"{colour}22", "edgecolor": colour}
        texts.append(ax.text(x, y, words, ha="center", va="center", bbox=box))
    for start, end in [(0, 1), (1, 2), (1, 3), (2, 4), (3, 5), (3, 6)]:
        arrow = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 8, "shrinkB": 7}
        ax.annotate("", (0, 0.5), (1, 0.5), texts[end], texts[start], arrowprops=arrow)
    ax.set(xlim=(0, 6), ylim=(-0.5, 2.5))
    ax.set_axis_off()
    return figure


def _circles(ax: Axes, places: np.ndarray, span: float, **style: object) -> None:
    sides = span * places[:, 2]
    where = {"offsets": centres(places), "offset_transform": ax.transData}
    circles = EllipseCollection(sides, sides, 0, units="xy", **where, **style)
    ax.add_collection(circles, autolim=False)
