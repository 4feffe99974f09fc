import cv2
import numpy as np
import pytest

from woodlib import lpq
from woodlib.features import structure, texture
from woodlib.features.evidence import evidence, spectrum
from woodlib.features.upright import lean, turn, upright

NOISE = np.random.default_rng(0).random((161, 161), np.float32)
STREAKS = cv2.GaussianBlur(NOISE, (0, 0), sigmaX=1, sigmaY=6) * 8 - 3.5  # vertical


@pytest.mark.parametrize("degrees", [-70, -30, 12, 44, 80])
def test_the_lean_is_measured_and_undone(degrees):
    askew = turn(STREAKS, degrees)
    assert lean(askew) == pytest.approx(-degrees, abs=3)
    assert abs(lean(upright(askew))) < 4


def test_a_slight_lean_is_left_alone_and_a_turn_leaves_no_empty_corner():
    slight = turn(STREAKS, 2)
    assert np.array_equal(upright(slight), slight)
    frame = np.pad(np.ones((96, 196), "f4"), 2)
    assert turn(frame, 30)[3:-3, 3:-3].min() > 0.9


@pytest.mark.parametrize("window", texture.WINDOWS)
def test_one_histogram_stands_for_four_real_mirror_images(window):
    image = turn(STREAKS, 25)  # slanted, so that its mirror images really differ
    mirrors = [lpq(one, window) for one in (image, image[::-1], image[:, ::-1], image[::-1, ::-1])]
    shared_out = texture.mirrored_lpq(image, window)[texture.mirror_bins(window)] / 4
    assert np.abs(mirrors[0] - mirrors[1]).sum() > 0.3
    assert np.abs(shared_out - np.mean(mirrors, axis=0)).sum() < 0.02


def test_the_parts_have_their_stated_lengths_and_a_query_is_the_first_copy():
    parts = texture.multiscale_lpq, structure.arrangement, structure.granulometry
    assert [len(part(STREAKS)) for part in parts] == [length for length, _ in texture.PARTS]
    assert np.array_equal(texture.texture(STREAKS)[:1], texture.texture(STREAKS, copies=False))


def test_granulometry_finds_the_width_and_direction_of_bright_lines():
    image = np.zeros((64, 64), "f4")
    for start in range(6, 56, 16):
        image[:, start : start + 4] = 1
    _, across, along = structure.granulometry(image).reshape(4, 2, 3, 3)[0, 0] ** 2
    assert across == pytest.approx([0, 0.25, 0])  # a sieve of 3 fits, and one of 5 does not
    assert not along.any()


def test_the_evidence_sees_blur_and_not_a_quarter_turn():
    assert spectrum(np.rot90(NOISE).copy()) == pytest.approx(spectrum(NOISE), abs=1e-3)
    assert spectrum(cv2.GaussianBlur(NOISE, (0, 0), 1))[0] < spectrum(NOISE)[0] - 1


@pytest.mark.parametrize("image", [np.zeros((64, 64), "f4"), NOISE[:16, :90]])
def test_blank_and_tiny_images_give_finite_features(image):
    assert np.isfinite(texture.texture(image)).all() and np.isfinite(evidence(image)).all()
