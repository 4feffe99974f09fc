from dataclasses import replace

import pytest

from woodlib import Parameters, load_collection
from woodlib.features.papers import halvings, lpq_features


@pytest.fixture(scope="module")
def collection(wood):
    return load_collection(wood, n_jobs=1)


@pytest.mark.parametrize(
    ("side", "expected"),
    [(900, [1, 2, 4, 8, 16]), (40, [1, 2, 4]), (6000, [2, 4, 8, 16, 32])],
)
def test_halvings_stay_within_what_sift_can_take(collection, side, expected):
    sized = replace(collection, table=collection.table.assign(height=side, width=side))
    assert halvings(sized, Parameters(planes="radial")) == expected


def test_a_plane_that_one_species_alone_has_is_left_out_and_noted(collection):
    table, first = collection.table, collection.species[0]
    patchy = collection.subset((table["plane"] != "radial") | (table["species"] == first))
    features = lpq_features(patchy, Parameters(n_jobs=1))
    assert features.planes == ("transverse", "tangential") and len(features.rows) == 20
    assert "radial plane is left out" in features.notes[-1]


def test_some_tiles_are_described_again_from_their_own_pixels(collection):
    some = lpq_features(collection, Parameters(augment="quarters", n_jobs=1)).subset([2, 7, 4])
    corners = some.only("radial").describe_again(lambda tile: tile[0], lambda row: row[:5]).X
    assert corners.tolist() == [some.tile(row, "radial")[0, :5].tolist() for row in range(3)]
