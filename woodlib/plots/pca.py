"""Points in the plane of two principal components.

A table of points has the columns `PC 1`, `PC 2`, `panel` and `name`, and one to colour by.
"""

import math
from typing import Any

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from woodlib.plots.theme import PALETTE, WIDTH, plotly_species, plotly_text

_MARKERS = {"o": "circle", "^": "triangle-up", "s": "square", "D": "diamond"}


def pca_panels(points: pd.DataFrame, hue: str, *, share: bool = False) -> Figure:
    """Two panels a row, and up to four values of `hue`. `share` gives all the same axes."""
    import seaborn as sns

    panels, names = list(points.groupby("panel", sort=False)), list(points[hue].unique())
    rows, columns = math.ceil(len(panels) / 2), min(2, len(panels))
    size = (WIDTH if columns > 1 else 5.5, 0.6 + 2.9 * rows)
    figure, axes = pyplot.subplots(
        rows, columns, figsize=size, sharex=share, sharey=share, squeeze=False
    )
    look = {
        "palette": dict(zip(names, PALETTE, strict=False)),
        "markers": dict(zip(names, _MARKERS, strict=False)),
    }
    for ax, (title, part) in zip(axes.flat, panels, strict=False):
        sns.scatterplot(part, x="PC 1", y="PC 2", hue=hue, style=hue, legend=False, ax=ax, **look)
        ax.set_title(title, size=10)
        ax.locator_params(nbins=5)
    for ax in axes.flat[len(panels) :]:
        ax.set_axis_off()
    key = [
        pyplot.Line2D([], [], linestyle="", color=colour, marker=marker, label=name)
        for name, colour, marker in zip(names, PALETTE, _MARKERS, strict=False)
    ]
    font = {"style": "italic" if hue == "species" else "normal"}
    ncols = 2 if hue == "species" else 4
    figure.legend(handles=key, loc="outside lower center", ncols=ncols, prop=font)
    return figure


def pca_explorer(points: pd.DataFrame) -> Any:
    """`pca_panels` by species as a plotly figure, in which a point tells its `name`."""
    from plotly.subplots import make_subplots

    titles = list(points["panel"].unique())
    rows = math.ceil(len(titles) / 2)
    figure = make_subplots(
        rows,
        min(2, len(titles)),
        subplot_titles=[plotly_text(title).replace("\n", "<br>") for title in titles],
        horizontal_spacing=0.13,
        vertical_spacing=0.2,
    )
    by_species = points.groupby("species", sort=False)
    for (name, own), colour, symbol in zip(by_species, PALETTE, _MARKERS.values(), strict=False):
        for number, (title, part) in enumerate(own.groupby("panel", sort=False)):
            row, column = divmod(titles.index(title), 2)
            figure.add_scatter(
                x=part["PC 1"].tolist(),
                y=part["PC 2"].tolist(),
                text=[plotly_text(label) for label in part["name"]],
                hoverinfo="text",
                mode="markers",
                marker={"color": colour, "symbol": symbol, "size": 7, "opacity": 0.8},
                name=plotly_species(name),
                legendgroup=name,
                showlegend=number == 0,
                row=row + 1,
                col=column + 1,
            )
    figure.update_xaxes(title="PC 1", nticks=5).update_yaxes(nticks=5)
    figure.update_yaxes(title="PC 2", col=1)
    figure.update_annotations(font_size=12)
    legend = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"}
    return figure.update_layout(height=110 + 320 * rows, legend=legend, margin_t=65)
