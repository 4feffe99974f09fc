"""The command that scores methods."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from woodlib.commands import options


def evaluate(
    data: Annotated[
        Path | None,
        Argument(
            metavar="[DATA]",
            help="A folder, a manifest, or a Kyoto .h5 file. --features can do without.",
        ),
    ] = None,
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="M",
            help="combined (the default), texture, anatomy, deep, lpq-rf, lpq-concat, mvrf, "
            "sift-knn, sift-lda, sift-svm, bof-knn, bof-lda, bof-svm or bof-rf. "
            "May be repeated.",
        ),
    ] = None,
    splits: Annotated[
        list[str] | None,
        Option(
            "--split",
            metavar="S",
            help="trees, samples or tiles. May be repeated. Default: trees and samples.",
        ),
    ] = None,
    features: Annotated[
        Path | None,
        Option(
            metavar="TABLE",
            help="Score your own columns of numbers, by a shrunken LDA. The table has a path "
            "column, or without DATA, species and tree.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write each prediction, and scores by species.")
    ] = None,
    family: options.Family = None,
    planes: options.Planes = None,
    resolution: options.Resolution = None,
    crop: options.Crop = None,
    folds: options.Folds = None,
    k_trees: options.KTrees = None,
    augment: options.Augment = None,
    lpq_window: options.LpqWindow = None,
    forest_size: options.ForestSize = None,
    codebook_size: options.CodebookSize = None,
    group_name: options.GroupName = None,
    seed: options.Seed = None,
    n_jobs: options.NJobs = None,
    as_json: options.Json = False,
) -> None:
    """Score methods on a collection, on unseen trees and on unseen samples.

    Example: woodlib evaluate wood --method mvrf --split trees
    """
    parameters = options.parameters_among(locals())
    from woodlib.comparison import compare

    comparison = compare(parameters, methods, splits, features)
    if as_json:
        print(json.dumps(comparison.scores, indent=2))
        for note in comparison.notes:
            print(note, file=sys.stderr)
    else:
        print(comparison.as_text())
