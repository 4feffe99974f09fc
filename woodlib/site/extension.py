"""The Sphinx extension that makes the site: boxes, folded solutions, and scripts kept offline."""

import base64
import json
import os
import re
import shutil
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective, SphinxRole

from woodlib.book import FOLD, PLOTLY_TYPE

# What goes before and after a run of cells with this tag.
_FRAMES = {
    "solution": ('<details class="solution"><summary>Solution</summary>', "</details>"),
    "exercise": ('<div class="box exercise">', "</div>"),
    "objectives": ('<div class="box objectives">', "</div>"),
    "remember": ('<div class="box remember">', "</div>"),
    "note": ('<div class="box note">', "</div>"),
}
_SCRIPTS = {
    "plotly": "package_data/plotly.min.js",
    "sphinx-mathjax-offline": "static/mathjax/tex-svg-full.js",
}


def setup(app: Sphinx) -> dict[str, Any]:
    os.environ["TQDM_DISABLE"] = "1"  # for the kernels of a plain `jupyter-book build`
    app.add_directive("chapter-figure", ChapterFigure)
    for kind in ("figure", "table"):
        app.add_role(f"{kind}-in", ChapterLink(kind))
    app.connect("source-read", _frame_cells)
    app.connect("doctree-resolved", _borrow_figures)
    app.connect("doctree-resolved", _link_results)
    app.connect("html-page-context", _embed_notebook)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", _copy_scripts)
    return {"parallel_read_safe": True}


class PlotlyRenderer:
    """MyST-NB's plug-in for plotly outputs, which `book.js` then draws."""

    mime_priority_overrides = [("html", PLOTLY_TYPE, 1)]

    @staticmethod
    def handle_mime(renderer: Any, data: Any, inline: bool) -> list[nodes.Element] | None:
        environment = renderer.renderer.sphinx_env
        ours = environment is not None and __name__ in environment.config.extensions
        if data.mime_type != PLOTLY_TYPE or not ours:  # other books load the plug-in too
            return None
        renderer.add_js_file("plotly", "plotly.min.js", {"defer": "defer"})
        alt = data.output_metadata.get(PLOTLY_TYPE, {}).get("alt", "An interactive figure")
        content = json.dumps(data.content).replace("<", "\\u003c")
        markup = (
            f'<div class="plotly-figure" role="img" aria-label="{alt}">'
            f'<script type="application/json">{content}</script></div>'
        )
        return [nodes.raw(text=markup, format="html")]


class ChapterFigure(SphinxDirective):
    """`{chapter-figure} CHAPTER NAME` repeats a chapter's matplotlib figure on another page."""

    required_arguments = 2

    def run(self) -> list[nodes.Node]:
        return [nodes.container(borrowed=self.arguments)]


class ChapterLink(SphinxRole):
    """{table-in}`7 unseen-trees` links to that table of chapter 7, by its number in this build."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        return [nodes.inline(linked=[self.kind, *self.text.split()])], []


def _shown(app: Sphinx, chapter: str, anchor: str) -> nodes.raw | None:
    """The output of a chapter that has this id."""
    outputs = app.env.get_doctree(chapter).findall(nodes.raw)
    return next((node for node in outputs if f'id="{anchor}"' in node.astext()), None)


def _borrow_figures(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    for place in [node for node in doctree.findall(nodes.container) if "borrowed" in node]:
        chapter, name = place["borrowed"]
        found = _shown(app, f"notebooks/{chapter}", f"figure-{name}")
        absent = nodes.emphasis(text="The figure that belongs here was not drawn in this build.")
        place.replace_self(found.deepcopy() if found else nodes.paragraph("", "", absent))


def _link_results(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    for place in [node for node in doctree.findall(nodes.inline) if "linked" in node]:
        kind, number, name = place["linked"]
        pages = [page for page in app.env.all_docs if page.startswith(f"notebooks/{number:0>2}_")]
        link: nodes.Node = nodes.Text(f"chapter {number} (not in this book)")
        for page in pages:
            address = app.builder.get_relative_uri(docname, page)
            words = f"chapter {number} (not in this build)"
            if found := _shown(app, page, f"{kind}-{name}"):
                address += f"#{kind}-{name}"
                words = re.findall(r"<b>(\w+ [\d.]+)\.</b>", found.astext())[0]
            link = nodes.reference("", words, refuri=address, internal=True, classes=["result"])
        place.replace_self([link, nodes.Text(" "), nodes.literal(text=name)])


def _frame_cells(app: Sphinx, docname: str, source: list[str]) -> None:
    """Turn cell tags into boxes here, so that the notebooks stay plain for JupyterLab."""
    if not app.env.doc2path(docname).endswith(".ipynb"):
        return
    notebook = json.loads(source[0].replace(FOLD, "<details open><summary hidden></summary>"))
    cells: list[dict[str, Any]] = []
    for frame, run in groupby(notebook["cells"], _frame):
        if frame:
            before, after = (
                {"cell_type": "markdown", "id": f"frame-{len(cells)}-{end}", "metadata": {}}
                | {"source": markup}
                for end, markup in enumerate(frame)
            )
            cells += [before, *run, after]
        else:
            cells += run
    for cell in cells:
        tags = cell["metadata"].get("tags", [])
        if "injected-parameters" in tags:  # the page's first box states them
            tags.append("remove-cell")
        if "parameters" in tags:
            tags.append("hide-input")
            cell["metadata"]["mystnb"] = {
                "code_prompt_show": "Show the parameters",
                "code_prompt_hide": "Hide the parameters",
            }
    source[0] = json.dumps(notebook | {"cells": cells})


def _frame(cell: dict[str, Any]) -> tuple[str, str] | None:
    tags = cell["metadata"].get("tags", [])
    return next((frame for tag, frame in _FRAMES.items() if tag in tags), None)


def _embed_notebook(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    """From a folder, a browser saves only what the page itself holds: `book.js` offers this."""
    source = Path(app.srcdir, f"{page}.ipynb")
    if source.is_file():
        notebook = json.loads(source.read_bytes())
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)
        content = base64.b64encode(json.dumps(notebook).encode()).decode()
        context["metatags"] += f'<meta name="notebook" content="{content}">'


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    """Jupyter Book always loads Thebe, which runs cells on a server and here only logs errors."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename}{script.attributes}".lower()
    ]


def _copy_scripts(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        for package, name in _SCRIPTS.items():
            script = Path(str(files(package))) / name
            shutil.copyfile(script, Path(app.outdir, "_static", script.name))
