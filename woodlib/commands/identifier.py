"""The commands that train an identifier and use it."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from woodlib.commands import options


def train(
    data: options.Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    method: Annotated[str, Option(metavar="M", help="texture or deep.")] = "texture",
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
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from `woodlib train`.")],
    images: Annotated[list[str], Argument(metavar="IMAGE...", help="The images to identify.")],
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
            help="µm per pixel: once for all images, or once for each. Default: the references'.",
        ),
    ] = None,
    level: Annotated[
        float, Option(metavar="P", help="How often the set should hold the true species.")
    ] = 0.9,
    page: Annotated[
        Path | None,
        Option(metavar="HTML", help="Write a page that shows the nearest references."),
    ] = None,
    n_jobs: options.NJobs = None,
    as_json: options.Json = False,
) -> None:
    """Name the species of images, or say that they are unfamiliar.

    Example: woodlib identify model.zip slide.png --um-per-px 2.94 --page answer.html
    """
    workers = options.parameters_among(locals()).n_jobs
    from woodlib.identifier import Identifier
    from woodlib.identifier.page import check_replaceable, write_page

    if page:
        check_replaceable(page)
    identifier = Identifier.load(model)
    seen = identifier.look(images, plane, um_per_px, workers)
    answers = [identifier.answer(some, level) for some in ([seen] if together else zip(seen))]
    if page:
        write_page(identifier, answers, page)
    if as_json:
        print(json.dumps([answer.as_json() for answer in answers], indent=2))
    else:
        notes = dict.fromkeys(f"- {note}" for answer in answers for note in answer.notes)
        print("\n\n".join([*(answer.as_text() for answer in answers), "\n".join(notes)]).rstrip())
