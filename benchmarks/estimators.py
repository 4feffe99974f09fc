"""woodlib's forest and SVM against scikit-learn's, on one core, at the sizes of the two papers."""

import time
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from woodlib.models.forest import VoteForest
from woodlib.models.tuning import RbfSvm
from woodlib.parallel import one_thread


def race(rows: int, features: int, species: int, signal: float, *models: Any) -> None:
    rng = np.random.default_rng(0)
    y = np.arange(rows) % species
    X = rng.normal(size=(rows, features)) + signal * rng.normal(size=(species, features))[y]
    cut, seconds = rows * 3 // 4, []
    for model in models:
        model.fit(X[: 3 * species], y[: 3 * species]).predict(X[:1])  # compiles, and loads
        start = time.process_time()
        accuracy = model.fit(X[:cut], y[:cut]).score(X[cut:], y[cut:])
        seconds.append(time.process_time() - start)
        print(f"{type(model).__name__:24} {seconds[-1]:6.2f} s, accuracy {accuracy:.3f}")
    print(f"{seconds[1] / seconds[0]:.1f}× as fast")


if __name__ == "__main__":
    with one_thread():
        plain = RandomForestClassifier(100, max_features=15, random_state=0)
        race(3220, 256, 77, 0.6, VoteForest(100, 15, 0), plain)
        race(1658, 500, 39, 0.2, RbfSvm(10, 0.25), SVC(C=10, gamma=0.25 / 500))
