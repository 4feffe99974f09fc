import numpy as np
import pandas as pd
import pytest

from woodlib.features.lpq import lpq, lpq_codes
from woodlib.images import GRIDS, tiles
from woodlib.plots.texture import (
    code_histograms,
    distance_strips,
    grey_levels,
    tilings,
    window_to_code,
)
from woodlib.plots.wood import Picture

IMAGE = np.random.default_rng(0).random((60, 90), np.float32)


def test_the_code_is_the_sum_of_the_positive_responses_powers():
    figure = window_to_code(IMAGE, (0, 87), 3, np.array([1, -1, 0, 2, -1, -1, -1, 0.1]))
    assert figure.axes[2].get_xlabel() == "code = 137"
    assert (figure.axes[1].images[0].get_array() == IMAGE[:3, 87:]).all()


def test_the_detail_lies_under_its_codes_and_the_histogram_is_of_the_whole_image():
    wood, coded, histogram = code_histograms([Picture(IMAGE)], [lpq_codes(IMAGE, 7)]).axes
    detail, codes = (ax.images[0].get_array() for ax in (wood, coded))
    assert (lpq_codes(detail, 7) == codes[3:-3, 3:-3]).mean() > 0.999
    assert histogram.patches[0].get_data().values == pytest.approx(lpq(IMAGE, 7))


def test_tiles_are_drawn_undistorted_where_they_came_from():
    ogrn = tilings({name: tiles(IMAGE, name) for name in GRIDS}).axes[3]
    boxes = [image.get_extent() for image in ogrn.images]
    assert boxes == [[0, 45, 30, 0], [45, 90, 30, 0], [0, 20, 60, 30], [45, 90, 60, 30]]


def test_grey_levels_are_counted_from_black_to_white():
    shares = grey_levels([Picture(np.array([[0, 0, 0, 1.0]]))]).axes[1].patches[0].get_data().values
    assert (shares[0], shares[-1]) == (0.75, 0.25)


def test_a_kind_of_distance_that_never_occurs_keeps_its_empty_line():
    ax = distance_strips(pd.DataFrame({"none": [np.nan] * 2, "some": [0.1, 0.3]})).axes[0]
    assert [dots.get_offsets()[:, 0].tolist() for dots in ax.collections] == [[], [0.1, 0.3]]
