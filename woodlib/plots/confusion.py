"""Matrices of species against species, with the taxonomic tree on two margins."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from woodlib.plots.theme import BLUE, GREEN, GREY, ORANGE, RED, SKY, WIDTH, plotly_species

_DEPTHS = {"genus": 1, "family": 2}
_ROOT = 7  # far out, to leave room for a family's name on its branch


class TaxonomicTree(NamedTuple):
    """Species lie at depth 0, and at positions 0, 1, 2… in the order of `species`."""

    species: list[str]
    lines: np.ndarray  # for each line, its two ends as (depth, position)
    taxa: dict[str, pd.DataFrame]  # for each rank: the first and last position, and the middle


def taxonomic_tree(taxonomy: pd.DataFrame) -> TaxonomicTree:
    """Lay out the species by family and genus, or by genus alone if a family is unknown."""
    ranks = ["family", "genus"] if taxonomy["family"].notna().all() else ["genus"]
    leaves = taxonomy.sort_index().sort_values(ranks, kind="stable")
    position = np.arange(len(leaves))
    nodes = leaves.assign(first=position, last=position, middle=position, root="")
    lines, taxa, depth = [], {}, 0.0
    for rank in [*ranks[::-1], "root"]:
        above = _DEPTHS.get(rank, _ROOT if "family" in ranks else 2)
        lines += [[(depth, middle), (above, middle)] for middle in nodes["middle"]]
        children = nodes.groupby(rank, sort=False)
        low, high = children["middle"].min(), children["middle"].max()
        lines += [[(above, a), (above, b)] for a, b in zip(low, high, strict=True)]
        nodes = children.first().assign(last=children["last"].max(), middle=(low + high) / 2)
        taxa[rank], depth = nodes[["first", "last", "middle"]], above
    return TaxonomicTree(list(leaves.index), np.array(lines), taxa)


def confusion_matrix(counts: pd.DataFrame, taxonomy: pd.DataFrame) -> Figure:
    """Rows are true species. Colour is the share of the row, and an untested row is grey."""
    shares = counts.div(counts.sum(axis=1), axis=0)
    figure, bar = _matrix(shares, counts.where(counts > 0), taxonomy, 1, "share of the row")
    bar.set_ticks([1e-9, 0.25, 1], labels=["0", "25%", "100%"])
    return figure


def cost_matrix(cost: pd.DataFrame, taxonomy: pd.DataFrame) -> Figure:
    """The cost of naming each column's species for wood of each row's."""
    return _matrix(cost, cost, taxonomy, cost.to_numpy().max(), "cost")[0]


def _matrix(
    values: pd.DataFrame, numbers: pd.DataFrame, taxonomy: pd.DataFrame, most: float, meaning: str
) -> tuple[Figure, Any]:
    tree = taxonomic_tree(taxonomy)
    n, depth = len(tree.species), tree.lines[..., 0].max()
    side = min(5.6 if n > 30 else 4.6, 0.5 * n)  # inches, as are the margins
    size = min(9, 0.95 * 72 * side / n)
    left, top = 0.17 * depth, 0.5
    names = [name if len(name) < 36 else f"{name[:34]}…" for name in tree.species]
    room = 0.25 + 0.52 * size * max(map(len, names)) / 72  # for the names
    # Fixed margins keep the cells square and the trees aligned.
    wide, high = left + side + room, top + side + room
    figure = pyplot.figure(figsize=(wide, high), layout="none")
    flush = {"left": 0, "right": 1 - room / wide, "bottom": room / high, "top": 1}
    flush |= {"wspace": 0, "hspace": 0}
    grid = figure.add_gridspec(2, 2, width_ratios=[left, side], height_ratios=[top, side], **flush)
    ax, beside, above = (figure.add_subplot(grid[cell]) for cell in ((1, 1), (1, 0), (0, 1)))
    colours = pyplot.get_cmap("Blues").with_extremes(bad="#e4e4e4", under="white")
    ordered = values.loc[tree.species, tree.species].to_numpy(float)
    edges = np.arange(n + 1) - 0.5
    # A root scale keeps a rare error visible beside a full diagonal.
    norm = PowerNorm(0.5, 1e-9, most)
    mesh = ax.pcolormesh(edges, edges, np.ma.masked_invalid(ordered), cmap=colours, norm=norm)
    written = numbers.loc[tree.species, tree.species].to_numpy(float)
    digits = max([2, *(len(f"{number:g}") for number in written[np.isfinite(written)])])
    fitting = min(9, 95 * side / n / digits)
    for row, column in np.argwhere(np.isfinite(written)) if n <= 30 else ():
        ink = "white" if ordered[row, column] > 0.4 * most else "black"
        text = f"{written[row, column]:g}"
        ax.text(column, row, text, ha="center", va="center", size=fitting, c=ink)
    for rank, colour in (("family", GREY), ("genus", ORANGE)):
        for first, last, _ in tree.taxa[rank].to_numpy() if rank in tree.taxa else ():
            if width := last - first:
                corner = (first - 0.5, first - 0.5)
                ax.add_patch(Rectangle(corner, width + 1, width + 1, fill=False, ec=colour, lw=0.9))
    ax.set_xticks(range(n), names, rotation=90, style="italic", size=size)
    ax.set_yticks(range(n), names, style="italic", size=size)
    ax.yaxis.tick_right()
    ax.yaxis.set_label_position("right")
    ax.tick_params(length=1.5, pad=1.5, width=0.4)
    span = (-0.5, n - 0.5)
    ax.set(xlim=span, ylim=span[::-1], xlabel="predicted species", ylabel="true species")
    ax.spines[:].set(visible=True, color=GREY, linewidth=0.5)

    beside.add_collection(LineCollection(list(tree.lines), color="black", lw=0.6))
    beside.set(xlim=(depth * 1.02, 0), ylim=span[::-1])
    flattened = np.minimum(tree.lines, [3, n])[..., ::-1]  # no names here, so the root can be near
    above.add_collection(LineCollection(list(flattened), color="black", lw=0.6))
    above.set(xlim=span, ylim=(0, 3.1))
    if "family" in tree.taxa:
        paper = {"fc": "white", "lw": 0, "pad": 0.6}
        for name, middle in tree.taxa["family"]["middle"].items():
            beside.text(4.5, middle, name, ha="center", va="center", size=min(7, size), bbox=paper)
    beside.set_axis_off()
    above.set_axis_off()
    key = beside.inset_axes((1 - 1 / left, -0.4 / side, 0.8 / left, 0.1 / side))
    bar = figure.colorbar(mesh, key, orientation="horizontal", ticks=[1e-9, most])
    bar.ax.xaxis.set_major_formatter("{x:.1f}")
    bar.ax.tick_params(labelsize=7)
    bar.set_label(meaning, size=8)
    return figure, bar


def error_explorer(counts: pd.DataFrame, taxonomy: pd.DataFrame) -> Any:
    """The errors alone, as a plotly figure whose cells name their two species."""
    import plotly.graph_objects as go

    tree = taxonomic_tree(taxonomy)
    names, n = [plotly_species(name) for name in tree.species], len(tree.species)
    ordered = counts.loc[tree.species, tree.species].to_numpy()
    errors = np.where(np.eye(n, dtype=bool), 0, ordered)
    hover = np.full((n, n), "", object)
    for row, column in np.argwhere(errors):
        share = f"{errors[row, column]} of {ordered[row].sum()}"
        hover[row, column] = f"{names[row]}<br>taken for {names[column]}<br>{share}"
    cells = go.Heatmap(
        z=np.ma.masked_equal(errors, 0).tolist(),
        text=hover.tolist(),
        hoverinfo="text",
        hoverongaps=False,
        colorscale=[[0, "#fde0c5"], [1, RED]],
        zmin=0,
        showscale=False,
        texttemplate="%{z}" if n <= 30 else None,
    )
    gaps = np.full((len(tree.lines), 1, 2), np.nan)
    depth, position = np.hstack([np.minimum(tree.lines, [3, n]), gaps]).reshape(-1, 2).T
    pen = {"mode": "lines", "line": {"color": "black", "width": 1}, "hoverinfo": "skip"}
    diagonal = go.Scatter(x=[-0.5, n - 0.5], y=[-0.5, n - 0.5], opacity=0.2, **pen)
    trees = [
        go.Scatter(x=-depth, y=position, xaxis="x2", **pen),
        go.Scatter(x=position, y=depth, yaxis="y2", **pen),
    ]
    labels = {"tickvals": list(range(n)), "ticktext": names, "tickfont_size": min(11, 520 / n)}
    labels |= {"showgrid": False, "zeroline": False, "showline": True, "linecolor": GREY}
    span = [-0.5, n - 0.5]
    return go.Figure([cells, diagonal, *trees]).update_layout(
        height=720 if n > 30 else 600,
        meta={"phone_height": 400},
        showlegend=False,
        margin_t=25,
        xaxis=labels | {"domain": [0.08, 1], "range": span, "tickangle": -90, "title": "predicted"},
        yaxis=labels | {"domain": [0, 0.92], "range": span[::-1], "side": "right", "title": "true"},
        xaxis2={"domain": [0, 0.08], "range": [-3.1, 0], "visible": False, "fixedrange": True},
        yaxis2={"domain": [0.92, 1], "range": [0, 3.1], "visible": False, "fixedrange": True},
    )


def error_depths(accuracies: pd.DataFrame) -> Figure:
    """A bar for each column, cut by how near its predictions come.

    The rows are the accuracies by species, genus and, where known, family.
    """
    ranks = list(accuracies.index)
    figure, ax = pyplot.subplots(figsize=(WIDTH, 1.1 + 0.42 * accuracies.shape[1]))
    labels = ["right species", *(f"right {rank} only" for rank in ranks[1:]), f"wrong {ranks[-1]}"]
    colours = [*(BLUE, SKY, GREEN)[: len(ranks)], ORANGE]
    ends = np.vstack([np.zeros(accuracies.shape[1]), accuracies, np.ones(accuracies.shape[1])])
    for label, colour, start, end in zip(labels, colours, ends, ends[1:], strict=False):
        bars = ax.barh(accuracies.columns, end - start, left=start, color=colour, label=label)
        shares = [f"{share:.0%}" if share > 0.035 else "" for share in end - start]
        ink = "white" if colour == BLUE else "black"
        ax.bar_label(bars, shares, label_type="center", color=ink, size=8)
    ax.invert_yaxis()
    ax.set(xlim=(0, 1), xlabel="share of the predictions")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=len(labels))
    return figure
