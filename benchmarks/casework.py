"""Verdicts and claims by specimen, on a manifest with tree ids.

    python benchmarks/casework.py MANIFEST

Each trial trains a whole identifier: without one tree of every species, or without one species.
"""

import sys

import numpy as np
import pandas as pd

from woodlib import Identifier, Parameters, load_collection
from woodlib.cache import remember
from woodlib.evaluation import make_folds
from woodlib.identifier.looking import Query
from woodlib.images import rescale


def specimens(identifier, unseen):
    """For each tree: its labels, and the sightings of all its images."""
    table = unseen.table
    seen = identifier.look(unseen.sources(), None, table["um_per_px"].tolist())
    for rows in table.groupby(["species", "tree"]).indices.values():
        yield table.iloc[rows[0]], [seen[row] for row in rows]


def outcomes(identifier, unseen):
    for truth, sightings in specimens(identifier, unseen):
        answer = identifier.answer(sightings)
        rank, name = answer.verdict.rank, answer.verdict.name
        word = "none" if not rank else f"true {rank}" if truth[rank] == name else "false"
        yield "verdict", word
        yield "images disagree", "yes" if answer.disagreeing else "no"
        yield "another scale is suggested", "yes" if answer.suggested_um_per_px else "no"
        for species, genus in zip(identifier.species, identifier.genera, strict=True):
            kind = "false, same genus" if genus == truth["genus"] else "false, other genus"
            claim = identifier.answer(sightings, claim=species).claim
            yield f"claim: {'true' if species == truth['species'] else kind}", claim.result


def magnified(identifier, unseen):
    """Every fourth image alone, 1.5 times as large as it is said to be."""
    some = unseen.subset(unseen.table.index % 4 == 0)
    for image, source in zip(some.table.itertuples(), some.sources(), strict=True):
        pixels = rescale(source.read(), 1.5)[: image.height, : image.width]
        answer = identifier.answer(identifier.look_at([Query("", pixels, None, image.um_per_px)]))
        told = answer.suggested_um_per_px or answer.unfamiliar
        right = answer.candidates[0].species == image.species
        yield "magnified 1.5×", "told" if told else "right" if right else "wrong and not told"
        rank, name = answer.verdict.rank, answer.verdict.name
        yield "magnified 1.5×, verdict", "false" if rank and getattr(image, rank) != name else "not"


def main(data):
    collection, parameters = load_collection(data), Parameters()
    table, rows = collection.table, []
    folds = make_folds(table, "trees", parameters)
    cases = [("held", table.index.isin(test)) for _, test in folds]
    cases += [("absent", table["species"] == name) for name in collection.species]
    for case, tested in cases:
        identifier = remember(Identifier.train, collection.subset(~np.asarray(tested)))
        for trial in (outcomes, magnified)[: 1 + (case == "held")]:
            rows += [(case, *row) for row in trial(identifier, collection.subset(tested))]
    counts = pd.DataFrame(rows, columns=["species", "what", "outcome"]).value_counts().sort_index()
    shares = counts / counts.groupby(level=[0, 1]).transform("sum")
    print(pd.DataFrame({"n": counts, "share": shares.round(3)}).to_string())


if __name__ == "__main__":
    main(sys.argv[1])
