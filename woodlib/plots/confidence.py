"""Whether confidence is deserved: reliability, candidate sets, and the unfamiliar flag."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from woodlib.plots.theme import BLUE, GREY, ORANGE, RED, WIDTH


def reliability_diagram(answers: Mapping[str, pd.DataFrame], bins: int = 5) -> Figure:
    """A panel for each table, which has the columns `confidence` and `correct`."""
    figure, axes = pyplot.subplots(
        1, len(answers), figsize=(WIDTH, 3.8), sharey=True, squeeze=False
    )
    for ax, (title, table) in zip(axes[0], answers.items(), strict=True):
        binned = table.groupby(np.minimum(table["confidence"] * bins // 1, bins - 1))
        means, sizes = binned[["confidence", "correct"]].mean(), binned.size()
        ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
        ax.scatter(*means.to_numpy().T, 20 + 400 * sizes / len(table), BLUE, clip_on=False)
        # The counts have a row of their own, one over each bin, so that no two can meet.
        for number, size in sizes.items():
            ax.text((number + 0.5) / bins, 1.06, f"n = {size}", ha="center", size=8)
        ax.text(0.97, 0.03, "too sure", ha="right", color=GREY, zorder=0)
        ax.text(0.03, 0.9, "too modest", color=GREY, zorder=0)
        ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence", aspect="equal")
        ax.set_title(title, pad=28)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    axes[0, 0].set_ylabel("share that was right")
    return figure


def coverage_curves(by_level: pd.DataFrame) -> Figure:
    """The columns `covered` and `set size` against the index, which holds the levels."""
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(WIDTH, 3.2), sharex=True)
    left.plot(by_level.index, by_level.index, color=GREY, linestyle=":", label="promised")
    left.plot(by_level["covered"], marker="o", label="measured", clip_on=False)
    left.set(ylabel="sets that held the true species", ylim=(0, 1))
    left.yaxis.set_major_formatter(PercentFormatter(1))
    left.legend(loc="lower right")
    right.plot(by_level["set size"], marker="o")
    right.set(ylabel="species in a set, on average", ylim=(0, None))
    for ax in (left, right):
        ax.set_xlabel("level")
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.grid(axis="y")
    return figure


def strangeness_strips(answers: Mapping[str, pd.DataFrame]) -> Figure:
    """A line for each table, which has the columns `strangeness` and `correct`."""
    table = pd.concat(answers, names=["query"]).reset_index("query").reset_index(drop=True)
    table["best candidate"] = np.where(table["correct"], "right", "wrong")
    figure, ax = pyplot.subplots(figsize=(WIDTH, 1.2 + 0.45 * len(answers)))
    colours = {"right": BLUE, "wrong": ORANGE}
    sns.stripplot(
        table, x="strangeness", y="query", hue="best candidate", palette=colours,
        hue_order=list(colours), dodge=True, jitter=False, alpha=0.6, log_scale=True, ax=ax,
    )  # fmt: skip
    ax.axvline(1, color=RED)
    ax.set(xlabel="strangeness (flagged to the right of the line)", ylabel="")
    sns.move_legend(ax, "lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure
