"""The `woodlib` command: its subcommands, and errors as one message without a traceback."""

import io
import sys
from typing import Annotated

import typer

import woodlib
from woodlib import process
from woodlib.commands import book, collection, evaluate, features, identifier, measure
from woodlib.errors import WoodlibError, is_out_of_memory

app = typer.Typer(
    help="Identify wood species from microscope images, and build the book that teaches it.\n\n"
    "Example: woodlib simulate wood && woodlib evaluate wood",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    book.book,
    collection.check,
    collection.manifest,
    measure.measure,
    evaluate.evaluate,
    features.features,
    identifier.train,
    identifier.identify,
    identifier.info,
    collection.simulate,
    collection.fetch,
    book.students,
    book.sources,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"woodlib {woodlib.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show woodlib's version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    process.tune()
    for stream in (sys.stdout, sys.stderr):
        # Windows gives a pipe or a file its legacy code page, which cannot hold every name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="woodlib")
    except WoodlibError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(
            f"Error: {place}{error.strerror or error}. Check the path, its permissions and the "
            "free space there and in the cache (WOODLIB_CACHE), then run it again."
        )
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        sys.exit(
            "Error: There is not enough memory. Close other programs, lower n_jobs, or choose a "
            "coarser resolution, then run it again."
        )
