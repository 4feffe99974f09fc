"""The command that scores methods."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from woodlib.commands import options
from woodlib.parameters import Parameters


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
    text, scores, notes = _report(parameters, methods, splits, features)
    if as_json:
        print(scores)
        for note in notes:
            print(note, file=sys.stderr)
    else:
        print(text)


def _report(
    parameters: Parameters,
    methods: list[str] | None,
    splits: list[str] | None,
    features: Path | None,
) -> tuple[str, str, list[str]]:
    """The scores as text and as JSON, and their notes.

    They are kept, since loading scikit-learn takes longer than all else in an unchanged run.
    """
    from woodlib import cache, keys, load_collection

    def state(collection: Any) -> str | None:
        return keys.key(vars(replace(collection, table=collection.table.to_dict("list"))))

    other_files = features or parameters.out or "deep" in (methods or [])
    entry = None if other_files else cache.entry("reports", _report, parameters, methods, splits)
    before, report = cache.load(entry) or (None, ("", "", []))
    if before and parameters.data:
        now = load_collection(parameters.data, family=parameters.family, n_jobs=parameters.n_jobs)
        if state(now) == before:
            return report
    from woodlib.comparison import compare

    comparison = compare(parameters, methods, splits, features)
    report = comparison.as_text(), json.dumps(comparison.scores, indent=2), comparison.notes
    if entry:
        cache.store(entry, (state(comparison.collection), report))
    return report
