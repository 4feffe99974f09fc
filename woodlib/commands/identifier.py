"""The commands that train an identifier and use it."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from woodlib.commands import options

Model = Annotated[Path, Argument(metavar="MODEL", help="A file from `woodlib train`.")]


def train(
    data: options.Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    method: Annotated[str, Option(metavar="M", help="combined, texture or deep.")] = "combined",
    family: options.Family = None,
    planes: options.Planes = None,
    resolution: options.Resolution = None,
    crop: options.Crop = None,
    group_name: options.GroupName = None,
    seed: options.Seed = None,
    n_jobs: options.NJobs = None,
) -> None:
    """Fit an identifier, calibrate it on held-out trees, and save it.

    Example: woodlib train wood --out model.zip
    """
    parameters = options.parameters_among(locals())
    from woodlib.identifier import Identifier, storage

    storage.check_replaceable(out)
    identifier = Identifier.train(data, method, parameters)
    identifier.save(out)
    print(f"{identifier.summary()}\nSaved as {out} ({out.stat().st_size / 1e6:.1f} MB).")


def identify(
    model: Model,
    images: Annotated[
        list[str],
        Argument(
            metavar="IMAGE...", help="Images, a folder of them, or a manifest with a path column."
        ),
    ],
    claim: Annotated[
        str | None, Option(metavar="NAME", help="A species or a genus that the wood is said to be.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Write a row for each specimen, as .csv or .xlsx."),
    ] = None,
    together: Annotated[
        bool, Option("--together", help="Give one answer: the images show one specimen.")
    ] = False,
    plane: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="The plane: once for all images, or once for each. Default: that of the model's "
            "planes which fits the image best.",
        ),
    ] = None,
    um_per_px: Annotated[
        list[float] | None,
        Option(
            metavar="X",
            help="µm per pixel: once for all images, or once for each. Default: what the file "
            "states, or else the references'.",
        ),
    ] = None,
    level: Annotated[
        float, Option(metavar="P", help="How often the set should hold the true species.")
    ] = 0.9,
    page: Annotated[
        Path | None,
        Option(metavar="HTML", help="Write a case report, for the screen or for print."),
    ] = None,
    n_jobs: options.NJobs = None,
    as_json: options.Json = False,
) -> None:
    """Name wood as far as the evidence goes, and test a claim. Exits with 1 for a bad image.

    Example: woodlib identify model.zip slide.png --um-per-px 2.94 --claim Fagus --page case.html
    """
    workers = options.parameters_among(locals()).n_jobs
    from woodlib.identifier import Identifier, batch
    from woodlib.identifier import page as report

    if page:
        report.check_replaceable(page)
    if out:
        from woodlib.identifier import sheets  # which needs pandas, and so a while

        sheets.check_replaceable(out)
    identifier = Identifier.load(model)
    specimens = batch.gather(images, plane, um_per_px, claim, together)
    cases = batch.judge(identifier, specimens, level, workers)
    if out:
        sheets.write_answers(cases, out)
    if page:
        report.write_page(identifier, model, cases, page)
    if as_json:
        print(json.dumps([case.as_json() for case in cases], indent=2))
    else:
        notes = dict.fromkeys(f"- {note}" for case in cases for note in case.as_json()["notes"])
        print("\n\n".join([*(case.as_text() for case in cases), "\n".join(notes)]).strip())
    if errors := [error for case in cases for error in case.errors]:
        print("Error: " + "\n".join(errors), file=sys.stderr)
        raise Exit(1)


def info(model: Model, as_json: options.Json = False) -> None:
    """Say what a model holds, when and from what it was made, and how it scored.

    Example: woodlib info model.zip
    """
    from woodlib.identifier import Identifier

    identifier = Identifier.load(model)
    print(json.dumps(identifier.info(), indent=2) if as_json else identifier.info_text())
