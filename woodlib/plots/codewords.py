"""Codewords: what they look like, where they occur, and what a forest makes of them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from woodlib.plots.theme import BLUE, GREEN, GREY, ORANGE, PINK, SPLIT_COLOURS, WIDTH


def patch_rows(
    patches: Mapping[str, Sequence[np.ndarray]], columns: int = 2, colours: Sequence[str] = ()
) -> Figure:
    """A labelled strip of patches for each codeword, down one column and then the next."""
    rows = math.ceil(len(patches) / columns)
    count = max(6, *map(len, patches.values()))
    side = min(0.9, (WIDTH / columns - 0.2) / count)
    figure, axes = pyplot.subplots(
        rows, columns, figsize=(WIDTH, rows * (side + 0.24)), squeeze=False
    )
    for ax in axes.flat:
        ax.set_axis_off()
    for number, (ax, (title, some)) in enumerate(zip(axes.T.flat, patches.items(), strict=False)):
        if len(some):
            # One image a strip, with white gaps: hundreds of axes would take seconds to lay out.
            strip = np.hstack([np.pad(one, ((0, 0), (0, 3)), constant_values=1) for one in some])
            ax.imshow(strip, cmap="gray", vmin=0, vmax=1, extent=(0, len(some), 0, 0.94))
        if colours:
            ax.axvspan(-0.25, -0.05, facecolor=colours[number % len(colours)])
        ax.set(xlim=(-0.25 if colours else 0, count + 0.1), ylim=(0, 0.94))
        ax.set_title(title, loc="left", size=9, pad=3)
    return figure


def out_of_bag(left_out: np.ndarray) -> Figure:
    """Which images (rows of `left_out`) each decision tree (its columns) never saw."""
    figure, ax = pyplot.subplots(figsize=(WIDTH, 2.6))
    edges = [np.arange(length + 1) + 0.5 for length in left_out.shape]
    colours = ListedColormap(["#dddddd", BLUE])
    ax.pcolormesh(*edges, left_out.T, cmap=colours, vmin=0, vmax=1, edgecolors="white")
    ax.set(xlabel="training image", ylabel="decision tree", aspect="equal", frame_on=False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.invert_yaxis()
    key = [Patch(color="#dddddd", label="learned from"), Patch(color=BLUE, label="out of bag")]
    figure.legend(handles=key, loc="outside upper center", ncols=2)
    return figure


def forest_curves(curves: pd.DataFrame, quantity: str, skip: int = 10) -> Figure:
    """A line for each column against forest size, the index. The first few would swamp the rest."""
    figure, ax = pyplot.subplots(figsize=(WIDTH, 3.2))
    shown = curves.iloc[min(skip - 1, len(curves) // 5) :]
    for number, (name, values) in enumerate(shown.items()):
        colour = SPLIT_COLOURS.get(str(name), (GREY, GREEN, PINK)[number % 3])
        ax.plot(values, label=name, color=colour, clip_on=False)
    ax.set(xlabel="forest size", ylabel=quantity, xlim=(0, None), ylim=(0, None))
    ax.set_ylim(top=min(1, ax.get_ylim()[1]))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def importance_against_idf(words: pd.DataFrame, important: pd.Index, rare: pd.Index) -> Figure:
    """A dot for each row of `words`, from its `importance` and `idf`; the top lists are marked."""
    figure, ax = pyplot.subplots(figsize=(WIDTH, 4))
    ax.scatter(words["idf"], words["importance"], 10, GREY, alpha=0.45, linewidths=0)
    ax.scatter("idf", "importance", 30, BLUE, data=words.loc[important], label="most important")
    ring: dict = {"marker": "s", "facecolors": "none", "edgecolors": ORANGE, "label": "rarest"}
    ax.scatter("idf", "importance", 45, data=words.loc[rare], **ring)
    ax.axhline(1 / len(words), color=GREY, linestyle=":", label="if all mattered equally")
    for codeword in {*important[:1], *rare[:1]}:
        place = words.loc[codeword, ["idf", "importance"]].tolist()
        ax.annotate(str(codeword), place, (5, 5), textcoords="offset points", size=9)
    ax.set(xlabel="IDF (0: in every image; higher: rarer)", ylabel="importance")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def counts_by_species(counts: pd.Series, species: pd.Series) -> Figure:
    """A dot for each image's count of one codeword, on a bar of its species' mean."""
    means = counts.groupby(species).mean().sort_values(ascending=False, kind="stable")
    crowded = len(means) > 30
    figure, ax = pyplot.subplots(figsize=(WIDTH, 0.8 + len(means) * (0.125 if crowded else 0.24)))
    ax.barh(range(len(means)), means, color=BLUE, alpha=0.3)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(counts))
    y = means.index.get_indexer(species) + jitter
    ax.scatter(counts, y, 5 if crowded else 10, BLUE, alpha=0.7, linewidths=0, clip_on=False)
    ax.set_yticks(range(len(means)), means.index, style="italic", size=7 if crowded else 9)
    ax.set(xlabel="keypoints of this codeword", ylim=(len(means) - 0.4, -0.6))
    ax.grid(axis="x")
    return figure


def rank_spread(ranks: pd.DataFrame) -> Figure:
    """The rank of some codewords (rows) in the first forest and others (columns)."""
    figure, ax = pyplot.subplots(figsize=(WIDTH, 3.6))
    x, others = np.arange(len(ranks)), ranks.iloc[:, 1:]
    ax.axhspan(0.8, len(ranks) + 0.5, color="#f0f0f0", zorder=0, label=f"top {len(ranks)}")
    ax.vlines(x, ranks.min(axis=1), ranks.max(axis=1), color="#bbbbbb", zorder=1)
    ax.scatter(x, ranks.iloc[:, 0], 45, BLUE, marker="D", label="first forest")
    ax.scatter(np.repeat(x, others.shape[1]), others, 16, ORANGE, label="other seeds")
    ax.set_yscale("log")
    ax.set_yticks([step * 10**power for power in range(5) for step in (1, 2, 5)])
    ax.set(xlabel="codeword", ylabel="rank by importance", ylim=(1.3 * ranks.max(axis=None), 0.8))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()
    ax.set_xticks(x, ranks.index, size=8)
    figure.legend(loc="outside upper center", ncols=3)
    return figure
