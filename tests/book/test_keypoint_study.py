from dataclasses import replace

import numpy as np
import pytest

from woodlib import Parameters, load_collection
from woodlib.book import keypoint_study as study
from woodlib.book.chapter import Page
from woodlib.errors import Unsupported
from woodlib.simulate import simulated_collection


@pytest.fixture(scope="module")
def wood():
    folder = simulated_collection(species=2, trees=2, samples=2, size=96, planes="radial", n_jobs=1)
    return load_collection(folder, n_jobs=1)


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr("woodlib.book.chapter._show", lambda *output: outputs.append(output[:2]))
    return outputs


def choose(collection, **settings):
    return study.choose_splits(Page("08_test", Parameters(**settings), collection))


def test_the_protocol_is_the_papers_unless_a_parameter_says_otherwise(wood, shown):
    parameters, splits = choose(wood)
    assert (splits, parameters.folds, parameters.planes) == (["samples", "trees"], 5, ("radial",))
    parameters, splits = choose(wood, folds=3, split="trees")
    assert (splits, parameters.folds) == (["trees"], 3)
    assert "missing" not in dict(shown)


def test_the_page_says_which_split_is_missing(wood, shown):
    nameless = replace(wood, table=wood.table.assign(tree=None, sample=wood.table["name"]))
    assert choose(nameless, split="trees")[1] == ["samples"]
    assert "no tree ids" in dict(shown)["missing"]

    parameters, splits = choose(wood.subset(~wood.table.duplicated("species")))
    assert (splits, parameters.augment) == (["tiles"], "quarters")
    assert "one sample only" in dict(shown)["missing"]

    assert choose(wood.subset(wood.table["species"] == wood.species[0]))[1] == []
    assert "only one species" in dict(shown)["missing"]


@pytest.mark.parametrize(
    ("side", "expected"),
    [(900, [1, 2, 4, 8, 16]), (40, [1, 2, 4]), (6000, [2, 4, 8, 16, 32])],
)
def test_halvings_stay_within_what_sift_can_take(wood, side, expected):
    sized = replace(wood, table=wood.table.assign(height=side, width=side))
    assert study.halvings(sized, Parameters(planes="radial")) == expected


def test_a_codebook_shrinks_to_the_keypoints_that_there_are(wood, shown):
    keypoints = study.find_keypoints(wood, Parameters(planes="radial", n_jobs=1))
    page, one = Page("10_test", Parameters(), wood), [(np.array([0]), np.array([1]))]
    assert study.size_that_fits(page, 2, keypoints, one) == 2 and not shown
    assert study.size_that_fits(page, 20_000, keypoints, one) == len(keypoints.X[0])
    assert "too few" in dict(shown)["missing"]
    with pytest.raises(Unsupported, match="no keypoints"):
        study.size_that_fits(page, 2, keypoints, [(np.arange(0), np.array([1]))])


def test_test_images_do_not_shape_the_codebook(wood):
    X = study.find_keypoints(wood, Parameters(planes="radial", n_jobs=1)).X
    bag, histograms = study.learn_codebook(X, np.arange(4), 5, 0)
    alone, _ = study.learn_codebook(X[:4], np.arange(4), 5, 0)
    assert np.array_equal(bag.codebook_, alone.codebook_)
    assert histograms.sum(axis=1).tolist() == [len(found) for found in X]
