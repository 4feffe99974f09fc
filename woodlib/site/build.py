"""`woodlib book`: run the chapters, build the site, and publish both together."""

import copy
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from importlib.metadata import requires, version
from pathlib import Path
from typing import Any

import joblib
import nbformat
import yaml
from nbformat import NotebookNode

from woodlib.book.chapter import open_collection
from woodlib.book.methods_paragraph import methods_paragraph
from woodlib.collection import Collection
from woodlib.collection.folder import manifest_in
from woodlib.errors import WoodlibError, some_of
from woodlib.files import atomic, publishing
from woodlib.parameters import Parameters
from woodlib.process import TUNE
from woodlib.site import sources as book
from woodlib.site.run import private_environment, report, run_chapters

RESULTS = ("html", "notebooks", "figures", "tables", "predictions", "methods.txt", "build.json")
LONGEST_FIRST = ("11", "07", "04", "12", "09", "10", "13", "08")

_PATHS = ("data", "out", "codeword_labels")


def build_book(
    parameters: Parameters,
    chapters: str | Iterable[int | str] | None = None,
    sources: Path | None = None,
) -> Path:
    """Build the book under `parameters.out` (`_build` by default), and return its front page.

    `chapters` are numbers, as a list or as text such as "4,7"; the others get a page that says
    they were not run. `sources` is an edited copy of the book, as `copy_sources` writes it.
    """
    sources = book.find_sources(sources)
    names = book.chapter_names(sources)
    chosen = names if chapters is None else _choose(chapters, names)
    notebooks = {}
    for name in sorted(chosen, key=lambda name: (*LONGEST_FIRST, name[:2]).index(name[:2])):
        notebooks[name] = book.read_chapter(sources / "notebooks" / f"{name}.py")
        book.refuse_newer_notebook(sources / "notebooks" / f"{name}.py")
    if chosen == names and (absent := _absent_pages(sources)):
        raise WoodlibError(f"{sources} lacks {some_of(absent)}, which book/_toc.yml lists.")
    out = (parameters.out or Path("_build")).absolute()
    parameters, collection = _check(parameters, out, sources)

    with publishing(out, RESULTS) as draft:
        work = draft / "work"
        values = _values(parameters.but(out=draft))
        at_once = min(2, joblib.effective_n_jobs(parameters.n_jobs))
        results = run_chapters(notebooks, values, work, at_once)
        pages = {}
        for name, (notebook, _) in results.items():
            book.write_notebook(_without(notebook, ["out"]), draft / "notebooks" / f"{name}.ipynb")
            pages[name] = _without(notebook, _PATHS)  # a published site shows no local folders
        pages |= {name: _left_out(name) for name in names if name not in results}

        report("Building the site")
        start = time.perf_counter()
        _build_site(sources, pages, work, None if chosen == names else chosen).rename(
            draft / "html"
        )
        seconds = {name: results[name][1] for name in chosen}
        seconds["site"] = time.perf_counter() - start
        record = _record(parameters.but(out=out), collection, seconds)
        (draft / "build.json").write_text(json.dumps(record, indent=2), "utf-8")
        (draft / "methods.txt").write_text(
            methods_paragraph(draft, collection, parameters), "utf-8"
        )
        shutil.rmtree(work, ignore_errors=True)
    return out / "html" / "index.html"


def _choose(chapters: str | Iterable[int | str], names: list[str]) -> list[str]:
    asked = chapters.split(",") if isinstance(chapters, str) else map(str, chapters)
    numbers = [number.strip().lstrip("0") or number for number in asked]
    known = {name.partition("_")[0].lstrip("0"): name for name in names}
    if unknown := [number for number in numbers or [""] if number not in known]:
        raise WoodlibError(
            f"There is no chapter {unknown[0]!r}. Choose from {', '.join(known)}, with commas."
        )
    return [name for number, name in known.items() if number in numbers]


def _absent_pages(sources: Path) -> list[str]:
    return [name for name in book.page_names(sources) if not any(sources.glob(f"{name}.*"))]


def _check(parameters: Parameters, out: Path, sources: Path) -> tuple[Parameters, Collection]:
    """Refuse what would otherwise fail minutes later, or spoil the inputs."""
    if out.resolve() == sources.resolve():
        raise WoodlibError(f"{out} holds the book's sources. Give another folder for the results.")
    if parameters.codeword_labels and not parameters.codeword_labels.is_file():
        raise WoodlibError(f"codeword_labels: there is no file {parameters.codeword_labels}.")
    report("Checking the collection")
    parameters, collection = open_collection(parameters)
    data = collection.source.resolve()
    if out.resolve().is_relative_to(data) and not manifest_in(data):
        raise WoodlibError(
            f"{out} is inside the collection, where its figures would be taken for images of "
            "wood. Give another folder with --out."
        )
    return parameters, collection


def _values(parameters: Parameters) -> dict[str, Any]:
    """The settings as papermill and JSON can write them."""
    values = {name: value for name, value in vars(parameters).items() if value is not None}
    values |= {name: list(value) for name, value in values.items() if isinstance(value, tuple)}
    return values | {name: str(values[name].absolute()) for name in _PATHS if name in values}


def _without(notebook: NotebookNode, parameters: Iterable[str]) -> NotebookNode:
    """A copy that does not mention these parameters, so it can be run again from anywhere."""
    notebook = copy.deepcopy(notebook)
    del notebook.metadata["papermill"]
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if "injected-parameters" in book.tags(cell):
            cell.source = re.sub(
                rf"(?m)^({'|'.join(parameters)}) = (\(\n[^\n]*\n\)|.*)\n", "", cell.source
            )
    return notebook


def _left_out(name: str) -> NotebookNode:
    number, _, title = name.partition("_")
    note = (
        f"# {number.lstrip('0')}. {title.replace('_', ' ').capitalize()}\n\n"
        "This chapter was not run in this build. `woodlib book` runs them all, "
        "unless `--chapters` picks some."
    )
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(note)])


def _build_site(
    sources: Path, pages: dict[str, NotebookNode], work: Path, only: list[str] | None
) -> Path:
    """Run Jupyter Book on a copy of the sources that holds the executed chapters.

    A warning fails the build. With `only` some chapters, links may point at what was left out,
    so that just the other warnings of those chapters do.
    """
    staged = book.copy_sources(work / "site", sources).resolve()
    for name, notebook in pages.items():
        book.write_notebook(notebook, staged / "notebooks" / f"{name}.ipynb")
    for name in _absent_pages(staged):
        with atomic(staged / f"{name}.md") as draft:
            draft.write_text(f"# {Path(name).name}\n\nThere is no file for this page.", "utf-8")
    try:
        config = yaml.safe_load((staged / "_config.yml").read_text("utf-8"))
    except yaml.YAMLError as error:
        raise WoodlibError(f"{sources / '_config.yml'} is not YAML: {error}") from None
    config["execute"] = {"execute_notebooks": "off"}
    (staged / "_config.yml").write_text(yaml.safe_dump(config), "utf-8")
    done = subprocess.run(
        [sys.executable, "-c", f"{TUNE}; from jupyter_book.cli.main import main; main()"]
        + [
            "build",
            ".",
            "--toc",
            "book/_toc.yml",
            "--quiet",
            *([] if only else ["-W", "--keep-going"]),
        ],
        cwd=staged,
        env=private_environment(work) | {"PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    uncoloured = re.sub(r"\x1b\[[\d;]*m", "", done.stderr)
    lines = uncoloured.replace(f"{staged}{os.sep}", "").replace(os.sep, "/").splitlines()
    faults = [line for line in lines if re.search("(WARNING|ERROR|CRITICAL):", line)]
    if only:
        own = tuple(f"notebooks/{name}" for name in only)
        faults = [line for line in faults if line.startswith(own) and "xref_missing" not in line]
    if faults or done.returncode:
        # A crash is told in the lines that are neither a traceback's nor a banner's.
        told = [line for line in lines if not re.match(r"$|\s|Traceback|The above|.*=====", line)]
        raise WoodlibError("\n".join(["The site could not be built.", *(faults or told[:6])]))
    return staged / "_build" / "html"


def _record(
    parameters: Parameters, collection: Collection, seconds: dict[str, float]
) -> dict[str, Any]:
    needed = [re.split(r"[^\w-]", line)[0] for line in requires("woodlib") or [] if ";" not in line]
    return {
        "parameters": vars(parameters) | _values(parameters),
        "collection": {
            "fingerprint": collection.fingerprint,
            "simulated": collection.simulated,
            "images": len(collection),
        },
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("woodlib", *needed)},
        "seconds": {name: round(taken, 1) for name, taken in seconds.items()},
    }
