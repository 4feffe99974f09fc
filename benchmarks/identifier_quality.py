"""Accuracy, robustness, calibration and the flag, on trees that the identifier has never seen.

    python benchmarks/identifier_quality.py [--method deep] [--data DATA] [--cameras REF OTHER]

Each fold holds out one tree of every species and trains a whole identifier on the rest, so the
held-out trees set no temperature, quantile or threshold. Without --data the wood is simulated.
It exits with 1 if a target is missed.
"""

import argparse
import sys
from itertools import groupby

import numpy as np

from woodlib import Identifier, LeaveKTreesOut, Parameters, load_collection
from woodlib.evaluation import evaluate
from woodlib.features.evidence import jpeg
from woodlib.features.upright import turn
from woodlib.images import rescale
from woodlib.simulate import simulated_collection

CHANGES = {
    "as is": np.asarray,
    "turned 90°": np.rot90,
    "mirrored": np.fliplr,
    "turned 10°": lambda image: turn(image, 10),
    "scaled 0.9": lambda image: rescale(image, 0.9),
    "JPEG 75": jpeg,
}
# The most accuracy that each change of the query may cost.
ALLOWED = {
    "turned 90°": 0.03,
    "mirrored": 0.03,
    "turned 10°": 0.05,
    "scaled 0.9": 0.05,
    "JPEG 75": 0.05,
}
missed = []


def check(what, value, holds=None):
    print(f"{what:52}{value:7.3f}  {'' if holds is None else 'ok' if holds else 'MISSED'}")
    if holds is not None and not holds:
        missed.append(what)


def each(identifier, images, scales=None):
    return [identifier.answer([seen]) for seen in identifier.look(images, None, scales)]


def measure(answers):
    """Means over pairs of an answer and its true species."""
    rows = [
        (a.candidates[0].species == truth, a.candidates[0].probability)
        + (truth in a.set, len(a.set), a.unfamiliar)
        for a, truth in answers
    ]
    names = ("accuracy", "confidence", "coverage", "set size", "flagged")
    return dict(zip(names, np.mean(rows, axis=0), strict=True))


def unseen_trees(collection, method, baselines):
    table, plane = collection.table, collection.planes[0]
    answers = {name: [] for name in ("as is", *ALLOWED, "a tree's images together")}
    for train, test in LeaveKTreesOut().split(table, table["species"], table["tree"]):
        identifier = Identifier.train(collection.subset(table.index.isin(train)), method)
        held = collection.subset(table.index.isin(test))
        images, truth = [source.read() for source in held.sources()], held.table["species"]
        scales = held.table["um_per_px"].tolist() if held.has_resolution else [None] * len(held)
        for name in ("as is", *ALLOWED):
            said = each(identifier, [CHANGES[name](image) for image in images], scales)
            answers[name] += zip(said, truth, strict=True)
        for species, some in groupby(zip(truth, images, scales, strict=True), lambda row: row[0]):
            _, its_images, its_scales = zip(*some, strict=True)
            together = identifier.identify(its_images, None, its_scales)
            answers["a tree's images together"].append((together, species))

    scores = {name: measure(pairs) for name, pairs in answers.items()}
    accuracy = scores["as is"]["accuracy"]
    check(f"{method}, {plane}, n = {len(answers['as is'])}", accuracy)
    for other in baselines:
        theirs = evaluate(collection, other, "trees", Parameters(planes=plane)).accuracy
        check(other, theirs, theirs < accuracy)
    for name, allowed in ALLOWED.items():
        check(name, scores[name]["accuracy"], accuracy - scores[name]["accuracy"] <= allowed)
        check("  flagged", scores[name]["flagged"])
    for name in ("as is", "a tree's images together"):
        got = scores[name]
        check(f"{name}: accuracy", got["accuracy"])
        check("  mean confidence", got["confidence"], got["confidence"] <= got["accuracy"] + 0.1)
        check("  coverage of 90% sets", got["coverage"], got["coverage"] >= 0.85)
        check("  set size", got["set size"], got["set size"] <= 3)
        check("  flagged", got["flagged"], got["flagged"] <= 0.15)


def other_camera(reference, other, method):
    identifier = Identifier.train(reference, method)
    check("references, by held-out " + identifier.held_out, identifier.score["accuracy"])
    others = load_collection(other)
    pairs = list(zip(each(identifier, others.sources()), others.table["species"], strict=True))
    wrong = [(a, truth) for a, truth in pairs if a.candidates[0].species != truth]
    check(f"other camera, n = {len(pairs)}: accuracy", 1 - len(wrong) / len(pairs))
    flagged = measure(wrong)["flagged"]
    check("  wrong answers that are flagged", flagged, flagged >= 0.8)
    noise = np.random.default_rng(0).random((300, 300))
    for name, image in {"blank": np.ones((300, 300)), "noise": noise}.items():
        strangeness = identifier.identify(image).strangeness
        check(f"  strangeness of {name}", strangeness, strangeness > 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="combined")
    parser.add_argument("--data")
    parser.add_argument("--baselines", nargs="*", default=["lpq-rf", "bof-svm"])
    parser.add_argument("--cameras", nargs=2, metavar=("REF", "OTHER"))
    options = parser.parse_args()
    if options.cameras:
        other_camera(*options.cameras, options.method)
    else:
        shape = {"species": 15, "trees": 3, "samples": 4, "size": 324, "resolution": 8.2}
        wood = load_collection(
            options.data or simulated_collection(**shape, planes=("transverse",), seed=5)
        )
        wood = wood.subset(wood.table["plane"] == wood.planes[0])
        unseen_trees(wood, options.method, options.baselines)
    sys.exit(bool(missed))
