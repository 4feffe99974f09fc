"""What the audit finds when faults are planted, what it wrongly repairs, and what it costs.

The argument is a collection with tree ids and no marks: by default, the simulated one. A second
argument picks one of: copies, marks, labels, cost. Times are CPU times on one core.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import tifffile
from harness import empty_cache

from woodlib import Parameters, load_collection
from woodlib.collection import Collection, check_collection
from woodlib.evaluation import evaluate
from woodlib.features.upright import turn
from woodlib.images import rescale
from woodlib.methods import METHODS
from woodlib.screening.copies import find_copies, sketch
from woodlib.screening.suspects import judge_labels
from woodlib.simulate import simulated_collection

ONE_CORE = Parameters(n_jobs=1)


def jpeg(image: np.ndarray) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 0)


CHANGES = {
    "JPEG": jpeg,
    "cropped by 8 px": lambda image: image[8:, 8:],
    "turned by 90°": np.rot90,
    "turned by 30°": lambda image: turn(image, 30),
    "mirrored": np.fliplr,
    "halved": lambda image: rescale(image, 0.5),
    "all at once": lambda image: jpeg(rescale(turn(image[::-1].copy(), 10), 0.7)) // 2 + 40,
}


def bar(image: np.ndarray, name: int) -> np.ndarray:
    left, top = np.multiply([(0.05, 0.9), (0.6, 0.92), (0.05, 0.12), (0.55, 0.1)][name], len(image))
    left, top, ink = int(left), int(top), 255 * (name % 2)
    image = cv2.rectangle(
        image.copy(), (left, top), (left + 40 + 20 * name, top + 2 + name), ink, -1
    )
    return cv2.putText(image, f"{name + 1}00 um", (left, top - 6), 0, 0.5, ink)


def field(image: np.ndarray, name: int) -> np.ndarray:
    reach = np.hypot(*(np.indices(image.shape) / len(image) - 0.5))
    return image * (reach < 0.48) if name < 2 else image


def lens(image: np.ndarray, name: int) -> np.ndarray:
    side = len(image) * 2 // 3
    return (
        cv2.resize(image, (side, side), None, 0, 0, cv2.INTER_AREA)
        if name < 2
        else image[:side, :side]
    )


def greys(collection: Collection) -> list[np.ndarray]:
    return [cv2.convertScaleAbs(source.read(), alpha=255) for source in collection.sources()]


def filed(rows: pd.DataFrame, images: list[np.ndarray], folder: str) -> Collection:
    """As a collection of TIFF files, which state the `scale` of the rows."""
    rows = rows.assign(path=[f"{at}.tif" for at in range(len(rows))])
    for path, image, scale in zip(rows["path"], images, rows["scale"], strict=True):
        tifffile.imwrite(Path(folder, path), image, resolution=[1e4 / scale] * 2, resolutionunit=3)
    rows[["path", "species", "tree"]].to_csv(Path(folder, "manifest.csv"), index=False)
    return check_collection(folder, n_jobs=1).collection


def copies(collection: Collection) -> None:
    table, images = collection.table, greys(collection)
    joined, cut = (
        table["tree"].str.contains("+", regex=False).sum(),
        table["margins"].map(any).sum(),
    )
    print(f"Of {len(table)} images, {joined} are in joined trees and {cut} are cut.")
    kinds = [[*CHANGES][at % len(CHANGES)] for at in range(len(images))]
    planted = [CHANGES[kind](image) for kind, image in zip(kinds, images, strict=True)]
    rows = pd.concat([table, table.assign(tree="copy of " + table["tree"])]).assign(scale=1.0)
    with tempfile.TemporaryDirectory() as folder:
        pairs = set(map(frozenset, filed(rows, images + planted, folder).copies))
    found = [{f"{at}.tif", f"{at + len(images)}.tif"} in pairs for at in range(len(images))]
    print(pd.Series(found).groupby(kinds).agg(planted="size", found="sum"))


def marks(collection: Collection) -> None:
    """Each of four names gets a quarter of every tree's images, so the wood says nothing."""
    table = collection.table
    part = collection.subset(
        (table["plane"] == "transverse") & ~table.duplicated(["species", "piece", "plane"])
    )
    names = np.arange(len(part)) % 4
    trees = part.table.groupby(["species", "tree"]).ngroup() % 5
    rows = pd.DataFrame({"species": [f"Name {name}" for name in names], "tree": trees})
    quick = ONE_CORE.but(codebook_size=100)
    for mark in (bar, field, lens):
        scale = part.table["um_per_px"].median() * np.where((names < 2) & (mark is lens), 1.5, 1)
        with tempfile.TemporaryDirectory() as folder:
            marked = filed(
                rows.assign(scale=scale), list(map(mark, greys(part), names.tolist())), folder
            )
            unaudited = replace(marked, table=marked.table.assign(um_per_px=np.nan))
            before = evaluate(unaudited, "texture", "trees", ONE_CORE.but(crop=(0, 0, 0, 0)))
            after = [
                f"{method} {evaluate(marked, method, 'trees', quick).accuracy:.2f}"
                for method in ("texture", "lpq-rf", "bof-svm")
            ]
        print(
            f"{mark.__name__}, n = {len(rows)}, chance 0.25: unaudited {before.accuracy:.2f};",
            *after,
            flush=True,
        )


def labels(collection: Collection, draws: int = 3) -> None:
    features, rng = METHODS["texture"].features(collection, ONE_CORE), np.random.default_rng(0)
    places = []
    for _, tree in features.rows.groupby(["species", "tree"]):
        others = features.rows["species"][features.rows["genus"] != tree["genus"].iloc[0]].unique()
        for species in rng.choice(list(others), draws, replace=False):
            rows = features.rows.copy()
            rows.loc[tree.index, ["species", "tree"]] = species, "relabelled"
            judged = judge_labels(replace(features, rows=rows), ONE_CORE)
            places.append("relabelled" in judged[judged["doubt"] > 1]["tree"].head(3).tolist())
    print(
        f"A relabelled tree is among the first three suspects {sum(places)} of {len(places)} times."
    )


def cost(collection: Collection) -> None:
    with empty_cache():
        for run in ("first", "second"):
            start = time.process_time()
            loaded = load_collection(collection.source, n_jobs=1)
            audit = time.process_time() - start
            for split in ("trees", "samples"):
                evaluate(loaded, "texture", split, ONE_CORE)
            rest = time.process_time() - start - audit
            print(f"{run} run: audit {audit:.2f} s, texture {rest:.2f} s")
    # Each is a patchwork of the collection's wood, so that they are alike and yet no copies.
    images, rng = [image[:160, :160] for image in greys(collection)], np.random.default_rng(0)
    patches = np.array([image.reshape(4, 40, 4, 40).swapaxes(1, 2) for image in images]).reshape(
        -1, 40, 40
    )
    drawn = (rng.choice(patches, (4, 4)).swapaxes(1, 2).reshape(160, 160) for _ in range(3000))
    sketches = list(map(sketch, drawn))
    for count in (300, 3000):
        start = time.process_time()
        find_copies(count, sketches.__getitem__, n_jobs=1)
        print(f"Searching {count} images for copies: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    data = load_collection(sys.argv[1] if len(sys.argv) > 1 else simulated_collection(), n_jobs=1)
    for part in (copies, marks, labels, cost):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part(data)
