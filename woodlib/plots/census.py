"""What a collection holds."""

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from woodlib.plots.theme import BLUE, GREY, SKY, WIDTH


def samples_by_tree(samples: pd.DataFrame) -> Figure:
    """A bar for each species, with a block for each tree; grey where the tree is unknown."""
    counts = samples.groupby(["species", "tree"], dropna=False).size().rename("n").reset_index()
    within = counts.groupby("species")
    colours = [
        GREY if pd.isna(tree) else (BLUE, SKY)[number % 2]
        for tree, number in zip(counts["tree"], within.cumcount(), strict=True)
    ]
    crowded = within.ngroups > 30
    height = 0.7 + within.ngroups * (0.125 if crowded else 0.22)
    figure, ax = pyplot.subplots(figsize=(WIDTH, height))
    starts = within["n"].cumsum() - counts["n"]
    ax.barh(counts["species"], counts["n"], left=starts, color=colours, edgecolor="white")
    pyplot.setp(ax.get_yticklabels(), style="italic", size=7 if crowded else 9)
    ax.set(xlabel="samples", ylim=(within.ngroups - 0.4, -0.6))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
