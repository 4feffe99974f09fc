"""The command that measures vessels and rays."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from woodlib.commands import options


def measure(
    paths: Annotated[
        list[Path],
        Argument(metavar="DATA...", help="A collection, image files, or a folder of images."),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write tables by vessel, image and tree, and the outlines."),
    ] = None,
    um_per_px: Annotated[
        float | None, Option(metavar="X", help="The scale of images that have none in a manifest.")
    ] = None,
    crop: options.Crop = None,
    n_jobs: options.NJobs = None,
    as_json: options.Json = False,
) -> None:
    """Measure the vessels and rays of transverse micrographs, and give their IAWA features.

    Example: woodlib measure section.png --um-per-px 2.94 --out measured
    """
    parameters = options.parameters_among(locals())
    from woodlib.anatomy.survey import survey

    found = survey(paths, um_per_px, parameters)
    print(json.dumps(found.entries, indent=2) if as_json else found.as_text())
