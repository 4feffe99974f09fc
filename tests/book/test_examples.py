from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from woodlib.book.chapter import open_collection
from woodlib.book.examples import (
    confused_pairs,
    distances_by_relation,
    grey_examples,
    surest_errors,
)
from woodlib.book.published import beside_published
from woodlib.collection import load_collection
from woodlib.errors import WoodlibError
from woodlib.evaluation import predict
from woodlib.features.lpq import lpq
from woodlib.features.papers import lpq_features
from woodlib.images import stretch
from woodlib.models.forest import VoteForest
from woodlib.parameters import Parameters
from woodlib.simulate import simulated_collection

SETTINGS = Parameters(forest_size=30, n_jobs=1)


@pytest.fixture(scope="module")
def wood():
    return load_collection(simulated_collection(species=4, trees=3, samples=2, size=64))


@pytest.fixture(scope="module")
def features(wood):
    return lpq_features(wood, SETTINGS)


@pytest.fixture(scope="module")
def result(features):
    return predict(features.only("transverse"), VoteForest(30, 15, 0), "trees", SETTINGS)


def saying(result, predicted):
    return replace(result, table=result.table.assign(predicted=predicted))


def test_our_figures_stand_above_the_published_ones(result):
    right = saying(result, result.table["species"])
    table = beside_published({("halves", "MVRF"): right}, 5, ["MVRF"])["MVRF"]
    assert table["halves"].to_dict() == {"here": "1.00 ± 0.00", "published": "0.25 ± 0.01"}
    assert pd.isna(table["whole", "here"])


def test_the_example_image_is_the_one_that_lpq_describes(wood):
    settings = SETTINGS.but(crop=5, resolution=4)
    features = lpq_features(wood, settings)
    second = grey_examples(wood, settings, most=2)[1]
    row = np.flatnonzero(features.y == second.title)[0]
    assert (second.title, second.um_per_px) == (wood.species[1], 4)
    assert lpq(stretch(second.pixels)) == pytest.approx(features.views["transverse"][row])


def test_a_pairs_errors_count_both_directions(result):
    a, b, *_ = result.table["species"].unique()
    pairs = confused_pairs(saying(result, result.table["species"].replace({a: b, b: a})))
    assert pairs.index[0] == (a, b)
    assert pairs["errors"].tolist() == [12, 0, 0, 0, 0, 0]


def test_the_look_alikes_of_an_error_were_in_its_training_set(features, result):
    a, b, *_ = result.table["species"].unique()
    mistaken = saying(result, result.table["species"].replace({a: b}))
    [error] = surest_errors(mistaken, features.only("transverse")).itertuples()
    assert features.y[[error.like_true, error.like_predicted]].tolist() == [a, b]
    assert (
        error.fold not in result.table.loc[[error.like_true, error.like_predicted], "fold"].values
    )
    assert surest_errors(saying(result, result.table["species"]), features).empty


def test_distances_leave_out_the_tiles_of_the_same_sample(features):
    rows = pd.DataFrame({"species": list("aaaab"), "tree": list("11121"), "sample": list("11211")})
    shares = np.array([0, 0.01, 0.1, 0.3, 0.9])
    made = replace(features, rows=rows, views={"radial": np.column_stack([shares, 1 - shares])})
    distances = distances_by_relation(made)
    assert distances.iloc[0].tolist() == pytest.approx([0.1, 0.3, 0.9, "same tree"])
    assert distances["nearest"].tolist()[3:] == ["same species", "other species"]


def test_a_misspelt_species_pair_is_refused_with_the_nearest_name(wood):
    first, second = wood.species[:2]
    with pytest.raises(WoodlibError, match=f"no species '{first[:-1]}'. The nearest .* {first},"):
        open_collection(Parameters(data=wood.source, species_pair=[second, first[:-1]]))
