"""The second paper: 1,658 images of 39 species, 900 × 900 pixels.

`table` times Table 1 under five folds, and `sweep` the ten codebook sizes on one 4:1 hold-out.
Both sides run on a fraction of the images. The plain script clusters a sample of `--keypoints`
of the training keypoints; 0 means all of them, as the paper has it. `memory` runs woodlib's
`bof-svm` on 1,658 images of 1000 × 1000, which have fewer cells and so are quicker.
"""

import argparse
from pathlib import Path

import first_paper
import numpy as np
import pandas as pd
from harness import empty_cache, manifest, measure, report

SHAPE = {"species": 39, "trees": 4, "samples": 11, "size": 900, "planes": "transverse"}
CLASSIFIERS = ("knn", "lda", "svm")
TABLE = [f"sift-{name}" for name in CLASSIFIERS] + [f"bof-{name}" for name in (*CLASSIFIERS, "rf")]
SIZES = range(100, 1001, 100)
Scores = dict[str, float]


def our_table(data: Path, methods: list[str] = TABLE) -> Scores:
    from woodlib import Parameters
    from woodlib.comparison import compare

    comparison = compare(Parameters(data=data, folds=5), methods, ["samples"])
    return {result.method: result.accuracy for result in comparison.results}


def our_sweep(data: Path) -> Scores:
    from joblib import Parallel, delayed

    from woodlib import Parameters, load_collection
    from woodlib.methods import METHODS
    from woodlib.splits import cross_predict

    features = METHODS["bof-svm"].features(load_collection(data), Parameters())
    X, y, samples = features.X, features.y, features.groups("samples")

    def score(size: int) -> Scores:
        scores = {}
        for name in CLASSIFIERS:
            model = METHODS[f"bof-{name}"].estimator(Parameters(codebook_size=size), 1)
            held = cross_predict(model, X, y, plain_folds(y)[:1], samples, n_jobs=1)
            scores[f"{size} {name}"] = np.mean(held.predicted == y[held.rows])
        return scores

    parts = Parallel(-1)(map(delayed(score), reversed(SIZES)))
    return {name: value for part in parts for name, value in part.items()}


def plain_folds(y: np.ndarray) -> list:
    from sklearn.model_selection import StratifiedKFold

    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y))


def plain_sift(path: str) -> np.ndarray:
    import cv2

    image = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    low, high = np.percentile(image, [1, 99])
    image = np.uint8(np.clip((image - low) / (high - low), 0, 1) * 255)
    return cv2.SIFT_create(0, 2, 0.06, 10, 1.6).detectAndCompute(image, None)[1]


def plain_load(data: Path) -> tuple[list[np.ndarray], np.ndarray]:
    from joblib import Parallel, delayed

    rows = pd.read_csv(data).sort_values(["species", "tree", "sample"])
    return Parallel(-1)(map(delayed(plain_sift), rows["path"])), rows["species"].to_numpy(str)


def plain_histograms(images: list[np.ndarray], train, size: int, most: int) -> np.ndarray:
    from sklearn.cluster import MiniBatchKMeans

    keypoints = np.vstack([images[number] for number in train])
    if 0 < most < len(keypoints):
        keypoints = np.random.default_rng(0).choice(keypoints, most, replace=False)
    kmeans = MiniBatchKMeans(size, batch_size=100, random_state=0).fit(keypoints)
    return np.array([np.bincount(kmeans.predict(image), minlength=size) for image in images])


def plain_score(name: str, X: np.ndarray, y: np.ndarray, train, test) -> float:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    svm_grid = {"C": [10, 100, 1], "gamma": np.array([0.25, 1, 0.06]) / X.shape[1]}
    knn = KNeighborsClassifier(weights="distance")
    model = {
        "knn": GridSearchCV(knn, {"n_neighbors": [1, 3, 5, 9]}, cv=3, n_jobs=-1),
        "lda": LinearDiscriminantAnalysis(),
        "svm": GridSearchCV(SVC(), svm_grid, cv=3, n_jobs=-1),
        "rf": RandomForestClassifier(750, n_jobs=-1, random_state=0),
    }[name]
    return make_pipeline(StandardScaler(), model).fit(X[train], y[train]).score(X[test], y[test])


def plain_table(data: Path, most: int) -> Scores:
    images, y = plain_load(data)
    means, scores = np.array([image.mean(axis=0) for image in images]), dict.fromkeys(TABLE, 0.0)
    for train, test in plain_folds(y):
        usual, larger = (plain_histograms(images, train, size, most) for size in (500, 600))
        for method in TABLE:
            X = means if method.startswith("sift") else larger if method == "bof-lda" else usual
            scores[method] += plain_score(method.split("-")[1], X, y, train, test) / 5
    return scores


def plain_sweep(data: Path, most: int) -> Scores:
    images, y = plain_load(data)
    (train, test), scores = plain_folds(y)[0], {}
    for size in SIZES:
        X = plain_histograms(images, train, size, most)
        scores |= {f"{size} {name}": plain_score(name, X, y, train, test) for name in CLASSIFIERS}
    return scores


def large_images() -> Path:
    """The first paper's simulated images, as one plane of unknown resolution, so kept whole."""
    path = manifest(805, **first_paper.SHAPE)
    pd.read_csv(path)[["path", "species", "tree"]].head(1658).to_csv(path, index=False)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["table", "sweep", "memory"])
    parser.add_argument("--fraction", type=float, default=0.04)
    parser.add_argument("--keypoints", type=int, default=200_000)
    parser.add_argument("--data", type=Path, help="a manifest to use in place of simulated wood")
    options = parser.parse_args()
    share = options.fraction**0.5  # of the species, and of the images of each
    data = options.data or (
        large_images()
        if options.work == "memory"
        else manifest(round(1658 * share), share, **SHAPE)
    )
    with empty_cache():
        if options.work == "memory":
            print(f"bof-svm on every image {measure(our_table, data, ['bof-svm'])}")
        else:
            ours, plain = {"table": (our_table, plain_table), "sweep": (our_sweep, plain_sweep)}[
                options.work
            ]
            name = f"{options.work}, {len(pd.read_csv(data))} images"
            report(name, measure(ours, data), measure(plain, data, options.keypoints))
