"""Grey levels and LPQ: windows, kernels, codes, histograms and their distances."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from woodlib.images import GRIDS, centre, crop_box
from woodlib.plots.theme import BLUE, GREY, ORANGE, PALETTE, WIDTH
from woodlib.plots.wood import Picture, show_image

_DETAIL = 48  # pixels: few enough to see each one's code


def grey_levels(pictures: Sequence[Picture]) -> Figure:
    """Each grey picture above the histogram of its grey levels."""
    height, width = pictures[0].pixels.shape
    side = min(1.3, height / width) * (WIDTH - 0.6) / len(pictures)
    figure, axes = pyplot.subplots(
        2, len(pictures), figsize=(WIDTH, side + 1.9), height_ratios=[side, 1.2], squeeze=False
    )
    for (above, below), picture in zip(axes.T, pictures, strict=True):
        show_image(above, picture.pixels, picture.um_per_px)
        above.set_title(picture.title, size=10)
        counts, edges = np.histogram(picture.pixels, 32, (0, 1))
        below.stairs(counts / counts.sum(), edges, fill=True, color=GREY)
        below.sharey(axes[1, 0])
        below.set(xlabel="grey level", xticks=[0, 0.5, 1], xticklabels=["0", "0.5", "1"])
        below.tick_params(labelleft=below is axes[1, 0])
    axes[1, 0].set_ylabel("pixels")
    axes[1, 0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def tilings(cuts: Mapping[str, Sequence[np.ndarray]], um_per_px: float | None = None) -> Figure:
    """Each way to cut an image, with its tiles where they came from. One must be `whole`."""
    height, width = cuts["whole"][0].shape
    size = (WIDTH, 0.4 + min(1.5, height / width) * WIDTH / len(cuts))
    figure, axes = pyplot.subplots(1, len(cuts), figsize=size, gridspec_kw={"wspace": 0.08})
    for ax, (name, tiles) in zip(axes, cuts.items(), strict=True):
        show_image(ax, cuts["whole"][0], um_per_px if name == "whole" else None)
        ax.images[0].remove()  # it has set up the frame
        rows, columns = GRIDS[name]
        high, wide = height / rows, width / columns
        for number, tile in enumerate(tiles):
            y, x = high * (number // columns), wide * (number % columns)
            shrink = min(high / tile.shape[0], wide / tile.shape[1])  # a turned tile may not fit
            box = (x, x + shrink * tile.shape[1], y + shrink * tile.shape[0], y)
            ax.imshow(tile, cmap="gray", vmin=0, vmax=1, extent=box)
            ax.add_patch(Rectangle((x, y), wide, high, fill=False, ec=ORANGE, lw=2, clip_on=False))
            if name == "ogrn":
                paper = {"fc": "white", "lw": 0, "pad": 1.5}
                ax.text(x + wide / 12, y + high / 12, "OGRN"[number], va="top", size=9, bbox=paper)
        ax.set(xlim=(0, width), ylim=(height, 0), title=name)
    return figure


def window_to_code(
    image: np.ndarray, corner: tuple[int, int], window: int, responses: np.ndarray
) -> Figure:
    """A window in its surroundings, its grey levels, its eight responses and their bits."""
    figure, (around, inside, bars) = pyplot.subplots(
        1, 3, figsize=(WIDTH, 2.6), width_ratios=[1, 1, 1.6]
    )
    top, left = corner
    reach = 4 * window
    y, x = max(0, top - reach), max(0, left - reach)
    show_image(around, image[y : top + window + reach, x : left + window + reach])
    frame = (left - x - 0.5, top - y - 0.5)
    around.add_patch(Rectangle(frame, window, window, fill=False, ec=ORANGE, lw=2))
    around.set_title("1. Take a window", size=10)
    pixels = image[top : top + window, left : left + window]
    show_image(inside, pixels)
    for (row, column), level in np.ndenumerate(pixels) if window <= 5 else ():
        ink = "black" if level > 0.5 else "white"
        inside.text(column, row, f"{level:.2f}", ha="center", va="center", c=ink, size=30 / window)
    inside.set_title("2. Read its grey levels", size=10)
    bits = (responses > 0).astype(int)
    bars.bar(range(8), responses, color=[BLUE if bit else GREY for bit in bits])
    bars.axhline(0, color="black", lw=0.8)
    bars.set_xticks(range(8), [f"{bit}\n×{2**k}" for k, bit in enumerate(bits)], size=8)
    bars.set(ylabel="response", xlabel=f"code = {bits @ 2 ** np.arange(8)}")
    bars.set_title("3. Keep the signs of 8 responses", size=10)
    return figure


def kernel_row(kernels: np.ndarray) -> Figure:
    """The eight kernels: red where they add a pixel, and blue where they subtract it."""
    figure, axes = pyplot.subplots(1, 8, figsize=(WIDTH, 1.35))
    directions = ["across", "down", "diagonal 1", "diagonal 2"]
    for number, (ax, kernel) in enumerate(zip(axes, kernels, strict=True)):
        ax.pcolormesh(kernel[::-1], cmap="RdBu_r", vmin=-1.2, vmax=1.2, ec="#bbbbbb", lw=0.2)
        ax.set_title(f"{directions[number // 2]}\n{'sine' if number % 2 else 'cosine'}", size=9)
        ax.set_aspect("equal")
        ax.set_axis_off()
    return figure


def code_histograms(pictures: Sequence[Picture], codes: Sequence[np.ndarray]) -> Figure:
    """A row for each picture of a species: a detail, its codes, and the histogram of them all."""
    size = (WIDTH, 0.5 + 1.75 * len(pictures))
    figure, axes = pyplot.subplots(
        len(pictures), 3, figsize=size, width_ratios=[1, 1, 2.2], squeeze=False
    )
    for (wood, coded, histogram), picture, own in zip(axes, pictures, codes, strict=True):
        middle = centre(crop_box(own.shape, None), _DETAIL)
        margin = (len(picture.pixels) - len(own)) // 2
        detail, under = own[middle], picture.pixels[margin:, margin:][middle]
        show_image(wood, under, picture.um_per_px)
        wood.set_title("detail", size=9)
        coded.imshow(detail, vmin=0, vmax=255, interpolation="nearest")
        coded.set_title("its codes", size=9)
        coded.set_axis_off()
        shares = np.bincount(own.ravel(), minlength=256) / own.size
        histogram.stairs(shares, np.arange(257) - 0.5, fill=True, color=BLUE)
        histogram.sharey(axes[0, 2])
        histogram.set(xlim=(-3, 258), ylabel="windows", xticks=[0, 64, 128, 192, 255])
        histogram.set_title(picture.title, style="italic", size=9)
    axes[0, 2].yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    axes[-1, 2].set_xlabel("code")
    return figure


def blur_curves(table: pd.DataFrame) -> Figure:
    """The columns `bits kept` and `distance` against `sigma`, with a line for each `window`."""
    import seaborn as sns

    figure, axes = pyplot.subplots(1, 2, figsize=(WIDTH, 3.1))
    colours = list(PALETTE[: table["window"].nunique()])
    labels = {"bits kept": "bits that stay as they were", "distance": "distance of the histogram"}
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        look = {"palette": colours, "markers": True, "dashes": False, "legend": ax is axes[1]}
        sns.lineplot(table, x="sigma", y=column, hue="window", style="window", ax=ax, **look)
        ax.set(xlabel="blur σ (pixels)", ylabel=label)
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.grid(axis="y")
    axes[0].set_ylim(0.48, 1.02)
    return figure


def distance_strips(distances: pd.DataFrame) -> Figure:
    """A strip of dots, under a box of their quartiles, for each column of distances."""
    figure, ax = pyplot.subplots(figsize=(WIDTH, 2.7))
    rng = np.random.default_rng(0)
    strips = [values.dropna() for _, values in distances.items()]
    for row, (colour, values) in enumerate(zip(PALETTE, strips, strict=False), 1):
        height = row + rng.uniform(-0.25, 0.25, len(values))
        ax.scatter(values, height, 10, colour, alpha=0.6 if len(values) < 500 else 0.2, lw=0)
    ax.boxplot(
        strips,
        orientation="horizontal",
        widths=0.6,
        showfliers=False,
        medianprops={"color": "black", "lw": 2},
        tick_labels=list(distances),
    )
    ax.set(xlabel="distance between LPQ histograms", xlim=(0, None))
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    return figure
