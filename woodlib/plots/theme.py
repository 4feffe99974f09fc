"""One colour-blind-safe look for matplotlib, seaborn and plotly."""

import html

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, NullFormatter, StrMethodFormatter

from woodlib.parameters import PLANES

# Okabe and Ito's palette, with grey for its black.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#777777"
PALETTE = (BLUE, ORANGE, GREEN, RED, PINK, SKY, YELLOW, GREY)
SPLIT_COLOURS = {"trees": BLUE, "samples": ORANGE, "tiles": RED}
PLANE_COLOURS = dict(zip(PLANES, (GREEN, PINK, SKY), strict=True))
SEQUENTIAL = "viridis"
WIDTH = 7.5  # inches: the text column of a page

_INK, _GRID = "#222222", "#e6e6e6"


def use_theme() -> None:
    """Make the theme the default. seaborn follows matplotlib's settings."""
    import plotly.io

    matplotlib.style.use(
        {
            "text.parse_math": False,  # a name with two $ in it is not a formula
            "figure.figsize": (WIDTH, 4),
            "figure.constrained_layout.use": True,
            "figure.facecolor": "white",
            "font.size": 10,
            "text.color": _INK,
            "axes.titlesize": 11,
            "axes.prop_cycle": f"cycler('color', {[colour[1:] for colour in PALETTE]})",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.axisbelow": True,
            "axes.formatter.useoffset": False,
            "grid.color": _GRID,
            "legend.frameon": False,
            "image.cmap": SEQUENTIAL,
        }
    )
    axis = {
        "gridcolor": _GRID,
        "zerolinecolor": _GRID,
        "automargin": True,
        "title": {"standoff": 8},
    }
    plotly.io.templates["woodlib"] = {
        "layout": {
            "colorway": PALETTE,
            "colorscale": {"sequential": SEQUENTIAL},
            "font": {"family": "DejaVu Sans, Verdana, sans-serif", "color": _INK},
            "paper_bgcolor": "white",
            "plot_bgcolor": "white",
            "margin": {"l": 10, "r": 10, "t": 50, "b": 10},
            "hovermode": "closest",
            "xaxis": axis,
            "yaxis": axis,
        }
    }
    plotly.io.templates.default = "woodlib"


def plotly_text(text: object) -> str:
    """A user's text for a plotly label, where tags, `$` and `%{}` would be interpreted.

    >>> plotly_text("<b>$5")
    '&lt;b&gt;&#36;5'
    """
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%", "&#37;")


def plotly_species(name: object) -> str:
    """A species name in italics, for a plotly label."""
    return f"<i>{plotly_text(name)}</i>"


def plain_log_ticks(figure: Figure) -> None:
    """Label logarithmic axes 10, 100, 1000: matplotlib's own labels are formulas, which are off."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatter):
                axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            if isinstance(axis.get_minor_formatter(), LogFormatter):
                low, high = sorted(axis.get_view_interval())
                few = high < 10 * low  # too short a range for two powers of ten
                axis.set_minor_formatter(StrMethodFormatter("{x:g}") if few else NullFormatter())
