import numpy as np
import pandas as pd
import pytest

from woodlib.simulate import Slide, Traits, species_traits
from woodlib.simulate.names import species_name
from woodlib.simulate.slide import random_slide
from woodlib.simulate.traits import vary


def test_any_number_of_species_have_distinct_names_in_a_tree_of_taxa():
    names = pd.DataFrame(map(species_name, range(4000)))
    assert names.nunique().tolist() == [4000, 2000, 1000]
    assert (names.species.str.split().str[0] == names.genus).all()
    assert (names.groupby("genus").family.nunique() == 1).all()


def test_closer_relatives_are_more_alike():
    table = pd.DataFrame(species_traits(index) for index in range(400)).select_dtypes(float)
    sizes = np.log(table.to_numpy())
    genus, family, strangers = (
        np.abs(sizes[0:-4:4] - sizes[step::4][:99]).mean() for step in (1, 2, 4)
    )
    assert 1.5 * genus < family < 0.9 * strangers


def test_some_congeners_differ_mainly_along_the_grain():
    one, other = species_traits(2), species_traits(3)
    assert one.storied != other.storied
    assert other.ray_height > 1.3 * one.ray_height
    assert other.vessel_diameter == pytest.approx(one.vessel_diameter, rel=0.15)
    assert other.fibre_diameter == pytest.approx(one.fibre_diameter, rel=0.1)


def test_trees_vary_about_their_species_by_the_stated_amount():
    rng = np.random.default_rng(0)
    for amount in (0.5, 1):
        trees = pd.DataFrame(vary(Traits(vessel_density=8), rng, amount) for _ in range(600))
        for name, cv in {"vessel_diameter": 0.12, "ray_width": 0.15}.items():
            assert trees[name].mean() == pytest.approx(getattr(Traits, name), rel=0.02)
            assert trees[name].std() / trees[name].mean() == pytest.approx(amount * cv, rel=0.12)


def test_without_variation_nothing_is_left_of_the_tree():
    rng = np.random.default_rng(0)
    assert random_slide(rng, 0) == Slide()
    for index in range(50):
        assert vary(species_traits(index), rng, 0) == species_traits(index)
