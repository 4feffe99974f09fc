import numpy as np
import pytest
from matplotlib.colors import to_hex

from woodlib.plots.diagrams import decision_bars, model_diagram, split_diagram
from woodlib.plots.theme import BLUE, ORANGE


def coloured(patches, colour):
    return np.array([to_hex(patch.get_facecolor()) == colour.lower() for patch in patches])


@pytest.mark.parametrize(
    ("split", "sample_whole", "tree_whole"),
    [("tiles", False, False), ("samples", True, False), ("trees", True, True)],
)
def test_each_split_tests_a_quarter_and_keeps_its_unit_whole(split, sample_whole, tree_whole):
    tested = coloured(split_diagram([split]).axes[0].patches, BLUE)
    assert tested.mean() == 0.25
    assert (tested.reshape(12, 4).std(axis=1) == 0).all() == sample_whole
    assert (tested.reshape(4, 12).std(axis=1) == 0).all() == tree_whole


@pytest.mark.parametrize(("design", "count"), [("one plane", 1), ("concatenation", 1), ("MVRF", 3)])
def test_a_design_shows_its_number_of_forests(design, count):
    assert sum("forest" in text.get_text() for text in model_diagram(design).axes[0].texts) == count


def test_most_votes_and_least_cost_are_marked():
    votes, costs = decision_bars({"a": 0.6, "b": 0.4}, {"a": 0.9, "b": 0.8}).axes
    assert coloured(votes.patches, ORANGE).tolist() == [True, False]
    assert coloured(costs.patches, ORANGE).tolist() == [False, True]
