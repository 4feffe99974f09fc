"""Does `texture` treat species with one training tree like the others? Takes a manifest.

In each draw, every species with a tree to spare is tested on one. It is trained on one other or on
all of them, by the toss of a coin.
"""

import sys

import numpy as np
import pandas as pd

from woodlib import Parameters, load_collection
from woodlib.methods import METHODS
from woodlib.models.discriminant import ALLOWED

DRAWS = 60


def main(data: str) -> None:
    method = METHODS["texture"]
    features = method.features(load_collection(data), Parameters(planes="transverse"))
    X, y, trees = features.X, features.y, features.groups("trees")
    rng, rows = np.random.default_rng(0), []
    for _ in range(DRAWS):
        tested, kept = [], {}
        for species in np.unique(y):
            first, *others = rng.permutation(np.unique(trees[y == species]))
            tested += [first] if others else []
            kept[species] = others[: rng.choice([1, len(others)])] if others else [first]
        train, test = np.isin(trees, np.concatenate(list(kept.values()))), np.isin(trees, tested)
        model = method.estimator(Parameters(), 1).fit(X[train], y[train], trees[train])
        alone = pd.Series({species: len(own) == 1 for species, own in kept.items()})
        whole = model.planes_[0].allowances / ALLOWED
        for share in (0, 0.25, 0.5, 0.75, 1):
            distances = model.distances(X[test]) + (ALLOWED - share) * whole
            said = model.classes_[distances.argmin(axis=1)]
            for species in np.unique(y[test]):
                answers = said[y[test] == species]
                excess = alone[answers].mean() - alone[species]
                rows.append((share, (answers == species).mean(), excess))
    columns = ["share of the allowance", "balanced accuracy", "one-tree species named too often by"]
    print(pd.DataFrame(rows, columns=columns).groupby(columns[0]).mean().round(3))


if __name__ == "__main__":
    main(sys.argv[1])
