"""The book's sources: finding them, reading chapters, and copying them out."""

import re
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import jupytext
import nbformat
import yaml
from nbformat import NotebookNode
from sphinx_external_toc.parsing import MalformedError, parse_toc_yaml

from woodlib.book import FOLD
from woodlib.errors import WoodlibError, some_of
from woodlib.files import atomic

_KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


def find_sources(sources: Path | None = None) -> Path:
    """The folder with `_config.yml`, `book/` and `notebooks/`: the one given, or woodlib's own."""
    if sources is None:
        package = Path(__file__).parents[1]
        return package / "_sources" if (package / "_sources").is_dir() else package.parent
    for needed in ("_config.yml", "book/_toc.yml"):
        if not Path(sources, needed).is_file():
            raise WoodlibError(
                f"{sources} has no {needed}. Give a folder that `woodlib sources` wrote."
            )
    return Path(sources).absolute()


def page_names(sources: Path) -> list[str]:
    """The pages that the table of contents lists, in its order and without their endings."""
    toc = sources / "book/_toc.yml"
    try:
        documents = parse_toc_yaml(toc)
    except (yaml.YAMLError, MalformedError) as error:
        raise WoodlibError(f"{toc} is malformed: {error}") from None
    return [re.sub(r"\.(md|py|ipynb)$", "", name) for name in documents]


def chapter_names(sources: Path) -> list[str]:
    pages = map(Path, page_names(sources))
    return [page.name for page in pages if page.parent.name == "notebooks"]


def read_chapter(script: Path) -> NotebookNode:
    """A chapter's `.py` as a notebook without outputs, the same on every reading."""
    if not script.is_file():
        raise WoodlibError(f"{script} is missing. Restore it, or take it out of book/_toc.yml.")
    notebook = jupytext.reads(script.read_text("utf-8-sig"), "py:percent")
    notebook.metadata = nbformat.from_dict(
        {"kernelspec": _KERNEL, "language_info": {"name": "python", "pygments_lexer": "ipython3"}}
    )
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = nbformat.from_dict({"tags": tags(cell)} if tags(cell) else {})
        if {"hide-input", "solution"} & {*tags(cell)} and not cell.source.startswith(FOLD):
            cell.metadata["jupyter"] = {"source_hidden": True}  # folded in JupyterLab
    return notebook


def tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", []))


def refuse_newer_notebook(script: Path) -> None:
    """The book is built from the `.py`, so an edit made only in the `.ipynb` would be lost."""
    pair = script.with_suffix(".ipynb")
    if pair.is_file() and pair.stat().st_mtime > script.stat().st_mtime:
        edited, built = (
            [cell.source.strip() for cell in notebook.cells if cell.source.strip()]
            for notebook in (nbformat.read(pair, 4), read_chapter(script))
        )
        if edited != built:
            raise WoodlibError(
                f"{pair} has changes that {script.name} lacks, and the book is built from the .py. "
                f"Carry them over with `jupytext --to py:percent {pair.name}` in that folder."
            )


def write_notebook(notebook: NotebookNode, path: Path) -> None:
    with atomic(path) as draft:
        draft.write_text(nbformat.writes(notebook) + "\n", "utf-8", newline="\n")


def write_pairs(scripts: Iterable[Path]) -> None:
    """Write the output-free `.ipynb` beside each chapter's `.py`."""
    for script in scripts:
        write_notebook(read_chapter(script), script.with_suffix(".ipynb"))


def source_files(sources: Path) -> Iterator[Path]:
    """Every file of the book, relative to `sources`."""
    yield Path("_config.yml")
    for path in sorted([*sources.glob("book/**/*"), *sources.glob("notebooks/**/*")]):
        name = path.relative_to(sources)
        if path.is_file() and not any(part.startswith((".", "__")) for part in name.parts):
            yield name


def copy_sources(folder: Path, sources: Path | None = None) -> Path:
    """Copy the book's sources into `folder`, to edit and to build from. Overwrites nothing."""
    sources, folder = find_sources(sources), Path(folder)
    names = list(source_files(sources))
    _refuse_to_overwrite(folder, names)
    for name in names:
        with atomic(folder / name) as draft:
            shutil.copyfile(sources / name, draft)
    return folder


def write_student_notebooks(folder: Path, sources: Path | None = None) -> list[Path]:
    """Write each chapter into `folder` with its solutions taken out. Overwrites nothing."""
    sources, folder = find_sources(sources), Path(folder)
    notebooks = {}
    for chapter in chapter_names(sources):
        script = sources / "notebooks" / f"{chapter}.py"
        refuse_newer_notebook(script)
        notebook = without_solutions(read_chapter(script))
        if not (folder.resolve().parent / "book/_toc.yml").is_file():  # no glossary to link to
            for cell in notebook.cells:
                cell.source = re.sub(r"\[([^\[\]]*)\]\(\.\./book/[^)]*\)", r"\1", cell.source)
        notebooks[Path(f"{chapter}.ipynb")] = notebook
    _refuse_to_overwrite(folder, notebooks)
    for name, notebook in notebooks.items():
        write_notebook(notebook, folder / name)
    return [folder / name for name in notebooks]


def without_solutions(notebook: NotebookNode) -> NotebookNode:
    """`notebook` with an empty cell for each solution: one for its code, and one for its words."""
    blank = {
        "code": partial(nbformat.v4.new_code_cell, "# Your code"),
        "markdown": partial(nbformat.v4.new_markdown_cell, "*Your answer: double-click to write.*"),
    }
    cells = []
    for solution, run in groupby(notebook.cells, lambda cell: "solution" in tags(cell)):
        if solution:
            kinds = {cell.cell_type: cell.id for cell in run}
            cells += [blank[kind](id=name) for kind, name in kinds.items() if kind in blank]
        else:
            cells += run
    notebook.cells = cells
    return notebook


def _refuse_to_overwrite(folder: Path, names: Iterable[Path]) -> None:
    if folder.exists() and not folder.is_dir():
        raise WoodlibError(f"{folder} is a file. Give a folder.")
    if taken := [name.as_posix() for name in names if (folder / name).exists()]:
        raise WoodlibError(
            f"{folder} already holds {some_of(taken, 3)}. Nothing was written. Choose a new folder."
        )


if __name__ == "__main__":
    import sys

    write_pairs(map(Path, sys.argv[1:]))
