"""Diagrams of ideas: the three planes, the models and the splits."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, Patch, Polygon, Rectangle
from matplotlib.transforms import Affine2D

from woodlib.parameters import PLANES
from woodlib.plots.theme import BLUE, GREY, ORANGE, PLANE_COLOURS, WIDTH

_PALE = "#dddddd"


def three_planes(sections: Mapping[str, np.ndarray]) -> Figure:
    """Where the planes cut a trunk, beside a block with one of the `sections` on each face."""
    figure, (trunk, block) = pyplot.subplots(1, 2, figsize=(WIDTH, 3.6))
    trunk.add_patch(Circle((0, 0), 1, fc="#f3e3c8", ec="#6b4a2b", lw=6))
    for radius in (0.18, 0.38, 0.56, 0.72, 0.86):
        trunk.add_patch(Circle((0, 0), radius, fill=False, ec="#b08d57"))
    for turn in np.exp(2j * np.pi * np.arange(36) / 36):
        ends = turn * np.array([0.1, 0.97])
        trunk.plot(ends.real, ends.imag, color="#cdb184", lw=0.5, zorder=1)
    trunk.add_patch(Rectangle((-0.26, -0.7), 0.26, 0.26, fc="#c0394b", zorder=2))
    trunk.plot([-1.1, 1.1], [-0.7, -0.7], color=PLANE_COLOURS["tangential"], lw=3)
    trunk.plot([0, 0], [0, -1.15], color=PLANE_COLOURS["radial"], lw=3)
    _label(trunk, 0, 0.45, "transverse")
    _label(trunk, 1.0, -0.86, "tangential")
    _label(trunk, 0, -1.25, "radial")
    line = {"arrowstyle": "-", "color": "black", "lw": 0.7, "shrinkB": 0}
    for name, point, place in (
        ("growth ring", (-0.61, 0.61), (-1.35, 1.05)),
        ("ray", (0.71, 0.596), (1.0, 1.0)),
        ("block", (-0.2, -0.57), (-1.35, -0.55)),
    ):
        trunk.annotate(name, point, place, size=9, arrowprops=line)
    trunk.set(xlim=(-1.4, 1.4), ylim=(-1.4, 1.2), title="The end of a trunk")

    faces = {
        "transverse": (Affine2D.from_values(1, 0, 0.5, 0.42, 0, 1), (0.9, 1.52)),
        "tangential": (Affine2D(), (0.5, -0.11)),
        "radial": (Affine2D.from_values(0.5, 0.42, 0, 1, 1, 0), (1.4, 0.1)),
    }
    for plane, (onto, (x, y)) in faces.items():
        where = onto + block.transData
        block.imshow(sections[plane], extent=(0, 1, 0, 1), transform=where)
        edge = Polygon([(0, 0), (1, 0), (1, 1), (0, 1)], fill=False, lw=1.2, transform=where)
        block.add_patch(edge)
        _label(block, x, y, plane)
    block.set(xlim=(-0.15, 1.7), ylim=(-0.2, 1.62), title="The block, magnified")
    for ax in (trunk, block):
        ax.set_aspect("equal")
        ax.set_axis_off()
    return figure


def _label(ax: Axes, x: float, y: float, plane: str) -> None:
    box = {"boxstyle": "round", "fc": "white", "ec": PLANE_COLOURS[plane], "lw": 2}
    ax.text(x, y, plane, ha="center", va="center", bbox=box)


def model_diagram(design: str) -> Figure:
    """How an image becomes a name: by `"one plane"`, `"concatenation"` or `"MVRF"`."""
    own = ["{}\nimage", "LPQ:\n256 numbers"]
    forest = ["random\nforest", "votes for\neach species"]
    own, shared = {
        "one plane": (own + forest, []),
        "concatenation": (own, ["side by side:\n768 numbers", *forest]),
        "MVRF": (own + forest, ["stacker:\nlogistic\nregression"]),
    }[design]
    shared = [*shared, "species"]
    lanes = {PLANES[0]: 0} if design == "one plane" else dict(zip(PLANES, (1, 0, -1), strict=True))
    figure, ax = pyplot.subplots(figsize=(WIDTH, 0.15 + 0.72 * len(lanes)))
    for plane, y in lanes.items():
        for x, text in enumerate(own):
            _step(ax, x, y, text.format(plane), PLANE_COLOURS[plane], y if x + 1 < len(own) else 0)
    for x, text in enumerate(shared, len(own)):
        _step(ax, x, 0, text, GREY, None if text == "species" else 0)
    ax.set(xlim=(-0.45, len(own + shared) - 0.55), ylim=(-len(lanes) / 2, len(lanes) / 2))
    ax.set_axis_off()
    return figure


def _step(ax: Axes, x: int, y: int, text: str, colour: str, next_y: int | None) -> None:
    """A box, and an arrow to the box at `next_y` in the next column."""
    corner, style = (x - 0.37, y - 0.35), "round,pad=0.03"
    ax.add_patch(FancyBboxPatch(corner, 0.74, 0.7, boxstyle=style, fc=(colour, 0.15), ec=colour))
    ax.text(x, y, text, ha="center", va="center", size=9)
    if next_y is not None:
        arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", (x + 0.6, next_y + 0.25 * (y - next_y)), (x + 0.4, y), arrowprops=arrow)


def split_diagram(splits: Sequence[str], group: str = "tree") -> Figure:
    """One fold of each split, for a species with four trees of three samples in quarters."""
    tree, sample, tile = np.indices((4, 3, 4)).reshape(3, -1)
    tested = {
        "tiles": np.random.default_rng(4).permutation(tree.size) < tree.size / 4,
        "samples": np.isin(3 * tree + sample, [1, 5, 9]),
        "trees": tree == 2,
    }
    x, y = 8.6 * tree + 2.4 * sample + tile % 2, tile // 2
    figure, ax = pyplot.subplots(figsize=(WIDTH, 0.75 + 0.62 * len(splits)))
    for row, split in enumerate(splits):
        for left, top, test in zip(x, y + 3 * row, tested[split], strict=True):
            ax.add_patch(Rectangle((left, top), 1, 1, fc=BLUE if test else _PALE, ec="white"))
    for number in range(4):
        ax.text(8.6 * number + 3.4, -0.5, f"{group} {number + 1}", ha="center")
    ax.set_yticks(1 + 3 * np.arange(len(splits)), splits, weight="bold")
    ax.tick_params(length=0)
    ax.set(xlim=(-0.3, x.max() + 1.2), ylim=(3 * len(splits) - 0.8, -1.4), xticks=[])
    ax.set(aspect="equal", frame_on=False)
    key = [Patch(color=_PALE, label="training tile"), Patch(color=BLUE, label="test tile")]
    figure.legend(handles=key, loc="outside lower center", ncols=2)
    return figure


def decision_bars(votes: Mapping[str, float], expected_cost: Mapping[str, float]) -> Figure:
    """The votes for each species, and the cost to expect from naming it. Each winner is marked."""
    figure, axes = pyplot.subplots(1, 2, figsize=(WIDTH, 0.9 + 0.35 * len(votes)), sharey=True)
    panels = ((votes, max, "share of the votes"), (expected_cost, min, "expected cost"))
    for ax, (values, best, label) in zip(axes, panels, strict=True):
        winner = best(values, key=values.__getitem__)
        colours = [ORANGE if name == winner else _PALE for name in values]
        ax.bar_label(
            ax.barh(list(values), list(values.values()), color=colours), fmt="%.2f", padding=3
        )
        ax.set_xlabel(label)
        ax.margins(x=0.15)
    axes[0].invert_yaxis()
    pyplot.setp(axes[0].get_yticklabels(), style="italic")
    return figure
