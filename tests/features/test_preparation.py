from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from woodlib import Parameters, WoodlibError, load_collection
from woodlib.evaluation import evaluate
from woodlib.methods import METHODS
from woodlib.simulate import Traits, draw_section

QUICK = Parameters(forest_size=100, codebook_size=20, n_jobs=1)


def write(folder, images, resolutions):
    """Images in turn of as many species as there are resolutions, each image a tree."""
    rows = []
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"{number}.png"), image)
        kind = number % len(resolutions)
        rows.append((f"{number}.png", f"Lens {'abc'[kind]}", number, resolutions[kind]))
    table = pd.DataFrame(rows, columns=["path", "species", "tree", "um_per_px"])
    table.to_csv(folder / "manifest.csv", index=False)
    return load_collection(folder)


@pytest.fixture(scope="module")
def one_wood_under_three_lenses(tmp_path_factory):
    lenses = [2.0, 3.0, 4.0]
    images = [
        draw_section(Traits(), "transverse", size=192, resolution=lenses[n % 3], seed=n)[0]
        for n in range(90)
    ]
    return write(tmp_path_factory.mktemp("lenses"), images, lenses)


@pytest.mark.parametrize("method", ["lpq-rf", "sift-svm", "bof-svm"])
def test_magnification_alone_identifies_nothing(one_wood_under_three_lenses, method):
    said = evaluate(one_wood_under_three_lenses, method, "trees", QUICK)
    assert said.resolution == {"transverse": 4.0}
    assert said.accuracy < 1 / 3 + 0.15  # three standard errors


@pytest.mark.parametrize("odd", [3.6, 4.6])
def test_a_few_odd_images_are_named_and_cost_the_others_nothing(tmp_path, odd):
    images = np.random.default_rng(0).integers(256, size=(40, 64, 64), dtype="u1")
    even = write(tmp_path, images, [4, 4])
    scales = np.where(even.table["name"] == "7.png", odd, 4)
    mixed = replace(even, table=even.table.assign(um_per_px=scales))
    before, after = (METHODS["lpq-rf"].features(one, QUICK) for one in (even, mixed))
    assert after.rows["transverse"][(before.X != after.X).any(axis=1)].tolist() == ["7.png"]
    assert f"7.png ({odd})" in after.notes[0]


def test_lenses_that_every_species_shares_alike_are_not_softened(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(8, 64, 64), dtype="u1")
    even = write(tmp_path, images, [4, 4])
    mixed = replace(even, table=even.table.assign(um_per_px=[4, 3] * 4))
    before, after = (METHODS["lpq-rf"].features(one, QUICK).X for one in (even, mixed))
    assert (before[::2] == after[::2]).all()


@pytest.mark.parametrize(
    ("own", "asked", "working", "side"),
    [(0.695, None, 1.39, 40), (4, None, 4, 80), (1, 4, 4, 20), (None, None, None, 80)],
)
def test_working_resolution(tmp_path, own, asked, working, side):
    images = np.random.default_rng(0).integers(256, size=(2, 80, 80), dtype="u1")
    collection = write(tmp_path, images, [own, own])
    features = METHODS["lpq-rf"].features(collection, QUICK.but(resolution=asked))
    assert features.resolution == {"transverse": working}
    assert features.tile(0).shape == (side, side)


@pytest.mark.parametrize(
    ("own", "settings", "cause"),
    [
        (4, {"resolution": 2}, "never enlarged"),
        (None, {"resolution": 2}, "um_per_px"),
        (None, {"lpq_window": 41, "augment": "quarters"}, "0.png, 1.png: smaller"),
        (None, {"crop": 45}, "smaller"),
    ],
)
def test_what_cannot_be_prepared_is_refused(tmp_path, own, settings, cause):
    images = np.random.default_rng(0).integers(256, size=(2, 80, 80), dtype="u1")
    with pytest.raises(WoodlibError, match=cause):
        METHODS["lpq-rf"].features(write(tmp_path, images, [own, own]), QUICK.but(**settings))


def test_a_cropped_scale_bar_leaves_no_trace(tmp_path):
    plain = np.random.default_rng(0).integers(100, 200, size=(80, 80), dtype="u1")
    marked = plain.copy()
    marked[2:8, :30] = 255
    collection = write(tmp_path, [plain, np.sort(plain), marked], [None, None])
    first, second, _ = METHODS["lpq-rf"].features(collection, QUICK.but(crop="0.1,0,0,0")).X
    assert (first == second).all()
