"""The command that writes a method's features."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from woodlib.commands import options


def features(
    data: options.Data,
    method: Annotated[
        str, Option(metavar="M", help="A method of `woodlib evaluate`, other than the bof ones.")
    ],
    out: Annotated[Path, Option(metavar="CSV", help="The file to write.")],
    split: Annotated[
        str | None,
        Option(metavar="S", help="trees, samples or tiles. Default: the strictest possible."),
    ] = None,
    family: options.Family = None,
    planes: options.Planes = None,
    resolution: options.Resolution = None,
    crop: options.Crop = None,
    folds: options.Folds = None,
    k_trees: options.KTrees = None,
    augment: options.Augment = None,
    lpq_window: options.LpqWindow = None,
    seed: options.Seed = None,
    n_jobs: options.NJobs = None,
) -> None:
    """Write a method's features with their labels and folds, for R or any other tool.

    Example: woodlib features wood --method lpq-rf --out lpq.csv
    """
    parameters = options.parameters_among(locals())
    from woodlib.export import export_features

    summary, *notes = export_features(method, parameters)
    print(summary)
    for note in notes:
        print(note, file=sys.stderr)
