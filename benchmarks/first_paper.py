"""Tables 2 to 5 of the first paper: 805 samples of 77 species, three planes, 1000 × 1000 pixels.

Both sides run on a fraction of the species. With --full, woodlib then runs on all of them.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from harness import empty_cache, manifest, measure, report

PLANES = ("transverse", "tangential", "radial")
AUGMENTS = ("whole", "halves", "quarters", "ogrn")
VIEWS = {"TS": [0], "TLS": [1], "RLS": [2], "TS+TLS": [0, 1], "all": [0, 1, 2]}
SHAPE = {"species": 77, "trees": 4, "samples": 3, "size": 1000, "resolution": 1.39}
Scores = dict[str, float]


def ours(data: Path) -> Scores:
    from woodlib import Parameters, load_collection
    from woodlib.evaluation import evaluate
    from woodlib.models.cost import least_cost, taxonomic_cost

    collection, scores = load_collection(data), {}
    for augment in AUGMENTS:
        for name, views in VIEWS.items():
            method = "lpq-rf" if len(views) == 1 else "lpq-concat"
            chosen = Parameters(augment=augment, planes=[PLANES[view] for view in views])
            scores[f"{augment} {name}"] = evaluate(collection, method, "tiles", chosen).accuracy
        for name, method, split in [
            ("mvrf", "mvrf", "tiles"),
            ("trees all", "lpq-concat", "trees"),
            ("trees mvrf", "mvrf", "trees"),
        ]:
            said = evaluate(collection, method, split, Parameters(augment=augment))
            scores[f"{augment} {name}"] = said.accuracy
    said = evaluate(collection, "lpq-rf", "tiles", Parameters(augment="whole"))
    cost = taxonomic_cost(collection.taxonomy)
    cheapest = least_cost(said.probabilities, said.probabilities.columns, cost)
    return scores | {"cost": np.mean(cheapest == said.table["species"])}


def plain_features(path: str) -> list[np.ndarray]:
    """The image is read once for all four data sets, and LPQ is the fast OpenCV form."""
    import cv2
    from plain_lpq import opencv_lpq

    image = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    low, high = np.percentile(image, [1, 99])
    image = np.clip((image - low) / (high - low), 0, 1).astype(np.float32)
    halves = np.vsplit(image, 2)
    a, b, c, d = quarters = [quarter for half in halves for quarter in np.hsplit(half, 2)]
    dice = np.random.default_rng(0).random(d.shape)
    noisy = np.where(dice < 0.05, dice < 0.025, d)
    ogrn = [a, cv2.GaussianBlur(b, (0, 0), 1), np.rot90(c).copy(), noisy]
    return [np.array([opencv_lpq(t) for t in tiles]) for tiles in ([image], halves, quarters, ogrn)]


def plain_fold(X: list[np.ndarray], y: np.ndarray, train, test, names: list[str]) -> dict:
    """Each forest is fitted once: MVRF uses the single-view ones."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    said, out_of_bag = {}, []
    for name in names:
        columns, single = np.hstack([X[view] for view in VIEWS[name]]), len(VIEWS[name]) == 1
        forest = RandomForestClassifier(500, max_features=15, oob_score=single, random_state=0)
        said[name] = forest.fit(columns[train], y[train]).predict_proba(columns[test])
        out_of_bag += [forest.oob_decision_function_] if single else []
    stacker = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    stacker.fit(np.hstack(out_of_bag), y[train])
    said["mvrf"] = stacker.predict_proba(np.hstack([said[name] for name in names[:3]]))
    return said


def plain(data: Path) -> Scores:
    from joblib import Parallel, delayed
    from sklearn.model_selection import PredefinedSplit, StratifiedKFold

    rows = pd.read_csv(data).pivot(
        index=["species", "genus", "family", "tree", "sample"], columns="plane", values="path"
    )
    pool, labels, scores = Parallel(-1), rows.index.to_frame(index=False), {}
    features = [pool(map(delayed(plain_features), rows[plane])) for plane in PLANES]
    tree = labels.groupby("species")["tree"]
    fold = (tree.rank(method="dense") - 1).where(tree.transform("nunique") > 1, -1).to_numpy(int)
    genus, family = labels.groupby("species")[["genus", "family"]].first().to_numpy().T
    cost = 1.5 - 0.25 * (family[:, None] == family) - 0.25 * (genus[:, None] == genus)
    for number, augment in enumerate(AUGMENTS):
        X = [np.vstack([sets[number] for sets in plane]) for plane in features]
        tiles = len(X[0]) // len(rows)
        y = np.repeat(pd.factorize(labels["species"], sort=True)[0], tiles)
        for split, cv, names in [
            ("", StratifiedKFold(4, shuffle=True, random_state=0), list(VIEWS)),
            ("trees ", PredefinedSplit(np.repeat(fold, tiles)), ["TS", "TLS", "RLS", "all"]),
        ]:
            folds = list(cv.split(y, y))
            said = pool(delayed(plain_fold)(X, y, *sides, names) for sides in folds)
            true = np.concatenate([y[test] for _, test in folds])
            pooled = {name: np.vstack([part[name] for part in said]) for name in said[0]}
            for name in ["all", "mvrf"] if split else pooled:
                scores[f"{augment} {split}{name}"] = np.mean(pooled[name].argmax(axis=1) == true)
            if augment == "whole" and not split:
                expected = pooled["TS"] @ (cost - np.eye(len(cost)))
                scores["cost"] = np.mean(expected.argmin(axis=1) == true)
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fraction", type=float, default=0.25)
    parser.add_argument("--full", action="store_true")
    options = parser.parse_args()
    if options.fraction:
        part = manifest(805, options.fraction, **SHAPE)
        with empty_cache():
            report(f"{options.fraction:.0%} of it", measure(ours, part), measure(plain, part))
    if options.full:
        whole = manifest(805, **SHAPE)
        with empty_cache():
            first, again = measure(ours, whole), measure(ours, whole)
        print(f"All of it {first}\nAgain     {again}, {first.seconds / again.seconds:.0f}× as fast")
