import pytest

from woodlib.collection import congo_table
from woodlib.collection.names import near_pairs, one_spelling


@pytest.mark.parametrize(
    "pair",
    [
        ("Cinnamomum camphora", "Cinnamomum czmphora"),
        ("Phoebe macrocarpa", "Phoebe marcocarpa"),
        ("Diospyros ebenum", "Diospyros ebenum Koenig"),
        ("Intsia spp", "Intsia.spp"),
        ("Vochysia", "Vochysia sp."),
        ("Ipe", "Ipê"),
    ],
)
def test_near_names(pair):
    assert near_pairs(pair) == [pair]
    assert len(set(one_spelling(pair).values())) == 2


def test_distinct_names_raise_no_alarm():
    numbered = [f"Species {number}" for number in range(500)]
    varieties = ["Alnus hirsuta var hirsuta", "Alnus hirsuta var sibirica", "Wood A", "Wood B"]
    assert near_pairs([*congo_table()["species"], *numbered, *varieties]) == []
