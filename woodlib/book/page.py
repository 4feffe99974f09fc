"""The page on which a chapter shows its sentences, figures and tables, and saves them."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib import pyplot

from woodlib import cache
from woodlib.book import FOLD, PLOTLY_TYPE, text
from woodlib.book.drawing import SCREEN_DPI, Drawing, draw
from woodlib.collection import Collection
from woodlib.errors import Unsupported, WoodlibError, suggest
from woodlib.evaluation import supported_splits
from woodlib.features.papers import common_planes
from woodlib.files import atomic, write_csv
from woodlib.parameters import Parameters
from woodlib.plots.theme import GREY, plain_log_ticks, plotly_text

if TYPE_CHECKING:
    from pathlib import Path

    from matplotlib.figure import Figure

_PLOTLY_CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,  # that button would upload the collection's names and numbers
    "responsive": True,
    "typesetMath": False,
    "toImageButtonOptions": {"format": "svg"},
}
_STAMP = "Simulated wood"
# Styles are inline, since JupyterLab does not load the site's style sheet.
_BOX = "border-left:4px solid {0};background:{0}14;padding:.6em 1em;margin:.5em 0"


class Page:
    """Shows a chapter's results, and saves them if the parameter `out` names a folder.

    Sentences and captions are Markdown with `{name}` fields, filled from keyword arguments.
    """

    def __init__(self, name: str, parameters: Parameters, collection: Collection) -> None:
        self.name = name
        self.parameters = parameters
        self.collection = collection
        self.group = parameters.group_name
        self.groups = text.plural(parameters.group_name)
        self.splits: Sequence[str] = ()  # what saved results name, unless a call says otherwise
        self._numbered: dict[str, list[str]] = {"Figure": [], "Table": []}

    def introduce(self) -> None:
        """Say which data the page runs on, and which settings are not the default."""
        collection, table = self.collection, self.collection.table
        name = "simulated wood, {source}" if collection.simulated else "{source}"
        ours = collection.source.is_relative_to(cache.folder() / "simulated")
        template = f"**This page ran on {'simulated wood' if ours else name}:** "
        template += "{images:#image} of {species:#species}"
        template += " from {trees:#group}" if collection.has_trees else ", without {group} ids"
        template += ", in the {planes} plane" + ("s." if len(collection.planes) > 1 else ".")
        if collection.simulated:
            template += " It illustrates the methods, and is no evidence about real wood."
        if self.group != "tree":
            template += " A held-out group is one {group} here: read that where the text says tree."
        changed = [
            f"{name} = {', '.join(map(str, value)) if isinstance(value, tuple) else value}"
            for name, value in vars(self.parameters).items()
            if value != getattr(Parameters, name)
            and name not in ("data", "out", "n_jobs", "codeword_labels")
        ]
        values = {
            "source": "/".join(collection.source.parts[-1 if collection.source.is_dir() else -2 :]),
            "images": len(collection),
            "species": len(collection.species),
            "trees": len(table[["species", "tree"]].dropna().drop_duplicates()),
            "planes": collection.planes,
            "changed": "; ".join(changed),
        }
        template += " Settings: {changed}." if changed else ""
        _show("data", self._inline(template, values), _BOX.format("#0072B2"))

    def say(self, template: str, /, **values: Any) -> None:
        """Show a computed sentence, such as `say("{name:species}: {score:.0%}", name=..., ...)`."""
        _show("say", text.fill(template, values, self.group))

    def missing(self, reason: str | Exception, /, **values: Any) -> None:
        """Say what the collection cannot support. An error's message is shown as it is."""
        if isinstance(reason, Exception):
            reason, values = "{error}", {"error": str(reason)}
        content = self._inline(f"**Not possible with this collection.** {reason}", values)
        _show("missing", content, _BOX.format("#E69F00"))

    def needs(self, what: str | bool, reason: str = "") -> None:
        """Open a section that needs `trees`, `samples`, `families` or `two planes`.

        For any other need, give whether it is met, and the `reason` to show if it is not.
        """
        if not isinstance(what, str):
            if not what:
                raise Unsupported(reason)
            return
        wood, splits = self.collection, supported_splits(self.collection, self.parameters)
        no_trees = "No species has a second {}" if wood.has_trees else "Not every image has a {} id"
        needs = {
            "trees": ("trees" in splits, f"{no_trees.format(self.group)}, so none is held out."),
            "samples": ("samples" in splits, "No species has a second sample to hold out."),
            "families": (wood.has_families, "Not every species has its family."),
            "two planes": (len(common_planes(wood)) > 1, "Its species share only one plane."),
        }
        if what not in needs:
            raise WoodlibError(f"A section cannot need {what!r}. {suggest(what, needs)}")
        met, lack = needs[what]
        self.needs(met, f"{lack} {reason}".strip())

    @contextmanager
    def if_supported(self) -> Iterator[None]:
        """Leave the block, and say what is missing, if it raises `Unsupported`."""
        try:
            yield
        except Unsupported as error:
            self.missing(error)

    def figure(
        self,
        figure: Any,
        name: str,
        caption: str,
        /,
        *,
        alt: str | None = None,
        printed: Figure | None = None,
        stamp: bool | None = None,
        split: str | Sequence[str] | None = None,
        **values: Any,
    ) -> None:
        """Show a matplotlib or plotly figure, numbered and captioned, and save it for print.

        `alt` describes it to a reader who cannot see it; by default the caption does. `printed`
        is the matplotlib figure that stands for a plotly figure on paper. `stamp` says whether
        the figure shows simulated wood; by default it does if the collection is simulated.
        `split` names the splits of its scores: by default the page's, and `()` for no score.
        """
        values["split"] = splits = self._splits(split, stamp)
        told = [_STAMP] * (self.collection.simulated if stamp is None else stamp)
        told += [self._split_words(name) for name in splits]
        footer = " · ".join(told)
        described = text.without_tags(self._inline(alt or caption, values))
        legend = f"<figcaption>{self._caption('Figure', name, caption, values)}</figcaption>"
        picture = ""
        if hasattr(figure, "to_plotly_json"):
            self._show_plotly(figure, name, described, footer)
            if printed is not None:
                self._draw(printed, name, footer)
        else:
            figure = figure.figure  # of an Axes or a seaborn grid; a Figure's is itself
            picture = _image_html(self._draw(figure, name, footer), described)
        content = f'<figure id="figure-{name}" style="margin:0">{picture}{legend}</figure>'
        _show("figure", content)

    def table(
        self,
        table: pd.DataFrame | pd.Series,
        name: str,
        caption: str,
        /,
        *,
        formats: str | Mapping[str, str] = "",
        stamp: bool | None = None,
        split: str | Sequence[str] | None = None,
        **values: Any,
    ) -> None:
        """Show a table, numbered and captioned, and save it unrounded as CSV.

        `formats` gives a format for each column, or one for all the columns of fractions.
        `stamp` and `split` are as for a figure, and add columns to the saved file.
        """
        values["split"] = splits = self._splits(split, stamp)
        table = text.flat(pd.DataFrame(table))
        heading = self._caption("Table", name, caption, values)
        heading = f'<p class="caption-above" id="table-{name}">{heading}</p>'
        _show("table", heading + text.table_html(table, formats))
        if path := self._file("tables", name, ".csv"):
            simulated = self.collection.simulated if stamp is None else stamp
            wood = {"our wood": "simulated"} if simulated else {}
            write_csv(_with_split(table, splits).assign(**wood), path)

    def predictions(self, table: pd.DataFrame, name: str) -> None:
        """Save a table of predictions as CSV, without showing it."""
        if path := self._file("predictions", name, ".csv"):
            write_csv(_with_split(text.flat(table), self.splits), path)

    def _splits(self, split: str | Sequence[str] | None, stamp: bool | None) -> list[str]:
        if split is None:  # what sets its own stamp does not come from the collection
            return list(self.splits) if stamp is None else []
        return [split] if isinstance(split, str) else list(split)

    def _split_words(self, split: str) -> str:
        return f"{split} split ({f'unseen {self.groups}' if split == 'trees' else 'optimistic'})"

    def _inline(self, template: str, values: Mapping[str, Any]) -> str:
        return text.fill(template, values, self.group, inline=True)

    def _caption(self, kind: str, name: str, caption: str, values: Mapping[str, Any]) -> str:
        names = self._numbered[kind]
        if _checked(name) not in names:  # a cell that is run again keeps its number
            names.append(name)
        chapter = "".join(f"{int(digits)}." for digits in re.findall(r"^\d+", self.name))
        return f"<b>{kind} {chapter}{names.index(name) + 1}.</b> {self._inline(caption, values)}"

    def _file(self, kind: str, name: str, suffix: str) -> Path | None:
        out, file = self.parameters.out, _checked(name) + suffix
        return out / kind / self.name / file if out else None

    def _draw(self, figure: Figure, name: str, footer: str) -> Drawing:
        """Draw the figure, and save it for print if there is a folder to write to."""
        plain_log_ticks(figure)
        if footer:
            figure.text(1, 0, footer, ha="right", va="top", size=8, color=GREY)
        path = self._file("figures", name, ".png")
        try:
            drawing = draw(figure, for_print=path is not None)
        finally:
            pyplot.close(figure)
        if path:
            for suffix, content in drawing.printed.items():
                with atomic(path.with_suffix(suffix)) as draft:
                    draft.write_bytes(content)
        return drawing

    def _show_plotly(self, figure: Any, name: str, described: str, footer: str) -> None:
        import plotly.io

        content = json.loads(figure.to_json())
        if footer:
            corner = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "yanchor": "top"}
            corner["yshift"] = content["layout"].get("margin", {}).get("t", 50)  # the top edge
            font = {"size": 10, "color": "grey"}
            label = {"text": plotly_text(footer), "showarrow": False, "font": font, **corner}
            content["layout"].setdefault("annotations", []).append(label)
        bundle = {PLOTLY_TYPE: content | {"config": _PLOTLY_CONFIG}}
        display(bundle, metadata={PLOTLY_TYPE: {"alt": described}}, raw=True)
        if path := self._file("figures", name, ".html"):
            page = plotly.io.to_html(content, _PLOTLY_CONFIG, validate=False)
            with atomic(path) as draft:
                draft.write_text(page, "utf-8")


def _with_split(table: pd.DataFrame, splits: Sequence[str]) -> pd.DataFrame:
    """The column is "our split", since published figures may stand in the same table."""
    if not splits or "split" in table:
        return table
    return table.assign(**{"our split": "; ".join(splits)})


def _checked(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise WoodlibError(f"{name!r} cannot name a file. Use letters, digits, - and _.")
    return name


def _image_html(drawing: Drawing, described: str) -> str:
    width, height = (side * 100 // SCREEN_DPI for side in drawing.size)
    return (
        f'<img alt="{described}" width="{width}" height="{height}" '
        'style="max-width:100%;height:auto" '
        f'src="data:image/{drawing.kind};base64,{base64.b64encode(drawing.screen).decode()}">'
    )


def _show(kind: str, content: str, style: str = "") -> None:
    # MathJax would otherwise read the text between two $ as a formula.
    classes = f"woodlib-{kind} tex2jax_ignore mathjax_ignore"
    markup = f'<div class="{classes}" style="{style}">{content}</div>'
    cells = getattr(get_ipython(), "user_ns", {}).get("In") or [""]
    in_solution = cells[-1].startswith("# Solution")
    display({"text/html": f"{FOLD}{markup}</details>" if in_solution else markup}, raw=True)
