import pytest

from woodlib import Parameters, WoodlibError


def test_text_reads_as_values():
    typed = Parameters(seed="7", crop="0.1", planes="['Radial', 'transverse']", family="007")
    assert typed == Parameters(
        seed=7, crop=[0.1] * 4, planes=("transverse", "radial"), family="007"
    )
    assert typed.but(seed=None).seed == 0


@pytest.mark.parametrize(
    "bad",
    [
        {"lpq_window": 4},
        {"folds": 1},
        {"folds": 2.5},
        {"seed": True},
        {"n_jobs": 0},
        {"resolution": "nan"},
        {"crop": "1,2"},
        {"planes": "sideways"},
        {"split": "tree"},
        {"species_pair": "a,a"},
        {"data": 7},
    ],
)
def test_a_bad_value_names_its_parameter(bad):
    with pytest.raises(WoodlibError, match=f"^{next(iter(bad))} cannot be"):
        Parameters(**bad)


def test_a_misspelt_name_gets_the_right_one():
    with pytest.raises(WoodlibError, match="Did you mean 'forest_size'"):
        Parameters.from_mapping({"forrest_size": 5})
