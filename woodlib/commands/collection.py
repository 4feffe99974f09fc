"""Commands that make, fetch, label and audit a collection."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from woodlib.commands import options
from woodlib.errors import WoodlibError, suggest


def check(
    data: options.Data,
    page: Annotated[
        Path | None,
        Option(metavar="HTML", help="Also judge labels and images, and show what is in doubt."),
    ] = None,
    family: options.Family = None,
    crop: options.Crop = None,
    n_jobs: options.NJobs = None,
    as_json: options.Json = False,
) -> None:
    """Report what a collection holds and can test. Exits with 1 if there is an error.

    Example: woodlib check wood/manifest.csv --page audit.html
    """
    parameters = options.parameters_among(locals())
    from woodlib.collection import check_collection

    if page:
        from woodlib.screening.page import check_replaceable, write_page
        from woodlib.screening.review import review

        check_replaceable(page)
    report = check_collection(data, family=parameters.family, n_jobs=parameters.n_jobs)
    if page:
        findings = review(report.collection, parameters)
        write_page(report, findings, page)
        report = replace(report, findings=tuple(one.problem for one in findings))
        print(f"Wrote {page}", file=sys.stderr)
    print(json.dumps(report.as_json(), indent=2) if as_json else report.as_text())
    raise typer.Exit(0 if report.ok else 1)


def manifest(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The folder that holds the images.")],
    pattern: Annotated[str, Option(help="How a path names its image; {} stands for anything.")],
    out: Annotated[Path, Option(metavar="CSV", help="The manifest to write.")],
    um_per_px: Annotated[float | None, Option(help="The resolution of every image.")] = None,
    taxonomy: Annotated[
        Path | None,
        Option(metavar="CSV", help="Families by species or genus. Default: the first paper's."),
    ] = None,
) -> None:
    """Draft a manifest from folder and file names.

    Example: woodlib manifest photos --pattern '{species}/{tree}/{plane}_{}' --out photos.csv
    """
    from woodlib.collection import draft_manifest

    print(draft_manifest(folder, pattern, out, um_per_px, taxonomy))


def simulate(
    folder: options.Folder,
    species: Annotated[int | None, Option(help="The number of species. Default: 12.")] = None,
    trees: Annotated[int | None, Option(help="Trees of a species. Default: 4.")] = None,
    samples: Annotated[int | None, Option(help="Samples of a tree. Default: 3.")] = None,
    size: Annotated[int | None, Option(help="The side of an image in pixels.")] = None,
    resolution: Annotated[float | None, Option(help="µm per pixel.")] = None,
    tree_variation: Annotated[
        float, Option(help="How much the anatomy of trees varies: 0 is none, 1 is plausible.")
    ] = 1.0,
    slide_variation: Annotated[
        float, Option(help="How much stain, focus and the like vary between slides.")
    ] = 1.0,
    planes: Annotated[str | None, Option(help="The planes to draw. Default: all three.")] = None,
    masks: Annotated[bool, Option("--masks", help="Write each image's tissue mask too.")] = False,
    seed: Annotated[int, Option(help="The same seed gives the same images.")] = 0,
    n_jobs: Annotated[int, Option(help="The number of workers; -1 uses every core.")] = -1,
) -> None:
    """Write a collection of simulated wood, with its manifest.csv.

    Example: woodlib simulate wood --species 6 --trees 3
    """
    given = {name: value for name, value in locals().items() if value is not None}
    from woodlib.simulate import simulate as write

    print(f"Wrote simulated wood, listed in {write(**given)}")


def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="congo: the first paper's images.")],
    folder: options.Folder,
    base_url: Annotated[
        str | None, Option(envvar="WOODLIB_ZENODO_URL", help="The address of Zenodo or a mirror.")
    ] = None,
) -> None:
    """Download, verify and unpack a published collection. A second run goes on from the first.

    Example: woodlib fetch congo congo-images
    """
    if name != "congo":
        raise WoodlibError(f"There is no collection {name!r} to fetch. {suggest(name, ['congo'])}")
    from woodlib.fetch import ZENODO, fetch_congo

    print(fetch_congo(folder, base_url or ZENODO))
