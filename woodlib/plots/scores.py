"""Accuracies with their intervals.

A table of scores has the columns `accuracy`, `low` and `high`, beside those that label a row.
"""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from woodlib.plots.theme import BLUE, GREY, PALETTE, PLANE_COLOURS, SPLIT_COLOURS, WIDTH

MARKERS = "osD^vP"


def score_dots(
    scores: pd.DataFrame, by: str, hue: str | None = None, chance: float | None = None
) -> Figure:
    """A line for each value of the column `by`, with a dot and its interval for each `hue`."""
    labels = list(scores[by].unique())
    series = list(scores.groupby(hue, sort=False)) if hue else [("", scores)]
    height = 0.9 + len(labels) * (0.16 + 0.17 * len(series))
    figure, ax = pyplot.subplots(figsize=(WIDTH, height))
    for number, ((name, part), style) in enumerate(zip(series, _styles(series), strict=True)):
        y = part[by].map(labels.index) + 0.8 * ((number + 0.5) / len(series) - 0.5)
        colours = [style["color"] if hue else SPLIT_COLOURS.get(one, BLUE) for one in part[by]]
        ax.hlines(y, part["low"], part["high"], colours)
        ax.scatter(
            part["accuracy"], y, c=colours, marker=style["marker"], label=name, clip_on=False
        )
        for at, (accuracy, low, high) in zip(
            y, part[["accuracy", "low", "high"]].to_numpy(), strict=True
        ):
            if np.isfinite(accuracy):
                x, side = (high + 0.015, "left") if high < 0.9 else (low - 0.015, "right")
                ax.text(x, at, f"{accuracy:.0%}", ha=side, va="center_baseline", size=8)
    for number in range(0, len(labels), 2):
        ax.axhspan(number - 0.5, number + 0.5, color="#f4f4f4", zorder=0)
    if chance:
        ax.axvline(chance, color=GREY, linestyle=":", label="chance")
    ax.set_yticks(range(len(labels)), labels)
    ax.set(xlim=(0, 1), ylim=(len(labels) - 0.5, -0.5), xlabel="accuracy")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="x")
    _legend(figure, ax)
    return figure


def headline_bars(scores: pd.DataFrame, legend: Mapping[str, str]) -> Figure:
    """For a newcomer: for each `method`, a bar for each `split` that `legend` puts into words."""
    methods = list(scores["method"].unique())
    figure, ax = pyplot.subplots(figsize=(5.2, 1 + len(methods) * (0.45 + 0.26 * len(legend))))
    height = 0.62 / len(legend)
    for number, (split, words) in enumerate(legend.items()):
        part = scores[scores["split"] == split]
        y = part["method"].map(methods.index) + 0.3 + height * (number + 0.5)
        ax.barh(y, part["accuracy"], 0.9 * height, color=SPLIT_COLOURS[split], label=words)
        ax.hlines(y, part["low"], part["high"], "black", linewidth=0.8)
        for at, accuracy in zip(y, part["accuracy"], strict=True):
            ax.text(-0.015, at, f"{accuracy:.0%}", ha="right", va="center_baseline", weight="bold")
    for number, method in enumerate(methods):
        ax.text(0, number + 0.25, method, size=11)
    ax.set(xlim=(0, 1), ylim=(len(methods), 0), yticks=[], xlabel="named correctly")
    ax.set_xticks([0, 0.25, 0.5, 0.75, 1])
    ax.spines["left"].set_visible(False)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper left")
    return figure


def score_curves(
    scores: pd.DataFrame, x: str, hue: str, panel: str | None = None, log: bool = False
) -> Figure:
    """Accuracy against the column `x`: a line and a band for each `hue`, in each `panel`."""
    panels = list(scores.groupby(panel, sort=False)) if panel else [("", scores)]
    figure, axes = pyplot.subplots(1, len(panels), figsize=(WIDTH, 3.6), sharey=True, squeeze=False)
    for ax, (title, shown) in zip(axes[0], panels, strict=True):
        series = list(shown.groupby(hue, sort=False))
        for (name, part), style in zip(series, _styles(series), strict=True):
            part = part.sort_values(x)
            ax.fill_between(part[x], part["low"], part["high"], fc=style["color"], alpha=0.15)
            ax.plot(part[x], part["accuracy"], label=name, clip_on=False, **style)
        ax.set(title=title, xlabel=x, ylim=(0, 1), xscale="log" if log else "linear")
        ticks = sorted(shown[x].unique())
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.set_xticks([], minor=True)
        ax.grid(axis="y")
    axes[0, 0].set_ylabel("accuracy")
    axes[0, 0].yaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure, axes[0, 0])
    return figure


def species_dots(accuracies: pd.DataFrame, colours: list[str] | None = None) -> Figure:
    """A line for each species of the index, with a marker for its accuracy in each column."""
    crowded = len(accuracies) > 30
    height = 1 + len(accuracies) * (0.125 if crowded else 0.24)
    figure, ax = pyplot.subplots(figsize=(WIDTH, height))
    y = np.arange(len(accuracies))
    ax.hlines(y, accuracies.min(axis=1), accuracies.max(axis=1), color="#bbbbbb")
    series = list(accuracies.items())
    for number, ((name, values), style) in enumerate(zip(series, _styles(series), strict=True)):
        # Each marker is smaller than the last, so that equal scores do not hide each other.
        size = (0.75 if crowded else 1) * (11 - 7 * number / max(2, len(series) - 1))
        style |= {"marker": "o", "color": colours[number] if colours else style["color"]}
        ax.plot(values, y, linestyle="", label=name, markersize=size, clip_on=False, **style)
    ax.set_yticks(y, accuracies.index, style="italic", size=7 if crowded else 9)
    ax.set(xlim=(-0.02, 1.02), ylim=(len(y) - 0.4, -0.6), xlabel="accuracy")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid()
    _legend(figure, ax)
    return figure


def _styles(series: list) -> list[dict]:
    """A split or a plane keeps its own colour throughout the book."""
    own = SPLIT_COLOURS | PLANE_COLOURS
    names = [name for name, _ in series]
    spare = cycle(colour for colour in PALETTE if colour not in map(own.get, names))
    return [
        {"color": own.get(name) or next(spare), "marker": marker}
        for name, marker in zip(names, cycle(MARKERS))
    ]


def _legend(figure: Figure, ax: Axes) -> None:
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        figure.legend(
            handles,
            labels,
            loc="outside upper center",
            ncols=min(5 if max(map(len, labels)) < 12 else 4, len(labels)),
        )
