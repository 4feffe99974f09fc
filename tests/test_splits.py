import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate

from woodlib import LeaveKTreesOut, MultiViewRandomForest, WoodlibError
from woodlib.errors import Unsupported
from woodlib.splits import UnitFolds


def ragged_collection(seed):
    """Shuffled rows of species with 1 to 13 units, whose ids repeat between species."""
    rng = np.random.default_rng(seed)
    counts = [2, *rng.choice([1, 1, 2, 3, 5, 13], rng.integers(1, 7))]
    rows = [
        (f"species {species}", f"{unit:03}")
        for species, count in enumerate(counts)
        for unit in range(count)
        for _ in range(rng.integers(1, 5))
    ]
    return rng.permutation(rows).T


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("kind", ["trees", "folds"])
def test_units_never_straddle_and_each_is_tested_once(kind, seed):
    y, groups = ragged_collection(seed)
    splits = 2 + seed % 4
    cv = LeaveKTreesOut(1 + seed % 3, splits) if kind == "trees" else UnitFolds(splits, seed)
    units = np.char.add(y, groups)
    folds = list(cv.split(y, y, groups))
    assert len(folds) == cv.get_n_splits(y, y, groups) <= splits
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(y)))
        assert not set(units[train]) & set(units[test])
        assert set(y[train]) == set(y)
    testable = [row for row, name in enumerate(y) if len(set(groups[y == name])) > 1]
    assert sorted(np.concatenate([test for _, test in folds])) == testable


def test_k_trees_at_a_time_then_round_robin():
    trees = np.arange(7)
    tests = [test.tolist() for _, test in LeaveKTreesOut(2, 3).split(trees, ["a"] * 7, trees)]
    assert tests == [[0, 1, 6], [2, 3], [4, 5]]


def test_folds_are_stratified():
    y = np.repeat(list("abc"), 8)
    for _, test in UnitFolds(4).split(y, y, np.arange(24)):
        assert sorted(y[test]) == list("aabbcc")


@pytest.mark.parametrize("groups", [None, ["1", None, "2", "3"]])
def test_tree_ids_are_never_invented(groups):
    with pytest.raises(WoodlibError, match="id on every row"):
        LeaveKTreesOut().split(np.zeros(4), list("aabb"), groups)


def test_nothing_to_hold_out():
    with pytest.raises(Unsupported):
        LeaveKTreesOut().split(np.zeros(4), list("aabb"), [1, 1, 1, 1])


def test_it_works_in_scikit_learn(blobs):
    X, y, trees = blobs(signal=2)
    cv = LeaveKTreesOut()
    assert len(cross_validate(LogisticRegression(), X, y, groups=trees, cv=cv)["test_score"]) == 4
    forest = MultiViewRandomForest(forest_size=20, random_state=0)
    search = GridSearchCV(forest, {"stacking": ["oob", "average"]}, cv=cv).fit(X, y, groups=trees)
    assert search.best_score_ > 0.9
