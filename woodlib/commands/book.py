"""Commands that build the book, or copy its parts out."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from woodlib.commands import options
from woodlib.errors import WoodlibError
from woodlib.parameters import Parameters

Sources = Annotated[
    Path | None, Option(metavar="DIR", help="An edited copy of the book, from `woodlib sources`.")
]


def book(
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="A collection. Default: simulated wood.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to. Default: _build.")] = None,
    chapters: Annotated[str | None, Option(metavar="4,7", help="Run only these.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Set a parameter.")
    ] = None,
    sources: Sources = None,
    n_jobs: options.NJobs = None,
) -> None:
    """Run the chapters on a collection, and build the site.

    Example: woodlib book wood --chapters 4,7 --set forest_size=200
    """
    values: dict[str, object] = {"data": data, "out": out, "n_jobs": n_jobs}
    for setting in settings or []:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise WoodlibError(f"--set {setting} has no value. Write --set name=value.")
        if values.get(name) is not None:
            raise WoodlibError(f"{name} is given twice. Give it once.")
        values[name] = value
    parameters = Parameters.from_mapping(values)
    from woodlib.site.build import build_book

    print(f"The book is built. Open {build_book(parameters, chapters, sources)}")


def students(folder: options.Folder, sources: Sources = None) -> None:
    """Write the chapters as notebooks for students, with the solutions taken out.

    Example: woodlib students class
    """
    from woodlib.site.sources import write_student_notebooks

    print(f"Wrote {len(write_student_notebooks(folder, sources))} notebooks into {folder}")


def sources(folder: options.Folder) -> None:
    """Copy the notebooks and the book's other sources out, for editing.

    Example: woodlib sources my-book
    """
    from woodlib.site.sources import copy_sources

    print(f"Copied the book into {copy_sources(folder)}. Build from it with --sources.")
