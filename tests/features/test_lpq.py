from pathlib import Path

import numpy as np
import pytest
from scipy.signal import convolve2d

from woodlib import WoodlibError, lpq, lpq_codes
from woodlib.features.lpq import decorrelation, kernels

# Codes that the LPQ authors' Matlab program gives for two random images.
REFERENCE = dict(np.load(Path(__file__).with_name("lpq-reference.npz")))
CASES = [name.removesuffix("_codes") for name in REFERENCE if name.endswith("_codes")]


@pytest.mark.parametrize("case", CASES)
def test_codes_equal_the_authors(case):
    image, window, decorrelated = case.split("_")
    codes = lpq_codes(REFERENCE[image], int(window[1:]), decorrelated == "d1")
    masks = np.unique((codes ^ REFERENCE[f"{case}_codes"])[REFERENCE[f"{case}_clear"]])
    # A singular vector's sign is free, which flips one bit everywhere.
    assert len(masks) == 1
    assert decorrelated == "d1" or masks[0] == 0


def test_codes_are_signs_of_plain_convolutions():
    image = np.random.default_rng(0).random((40, 50))
    responses = np.array([convolve2d(image, kernel, "valid") for kernel in kernels(7)])
    turned = np.tensordot(decorrelation(7), responses, 1)
    expected = np.packbits(turned > 0, axis=0, bitorder="little")[0]
    clear = np.abs(turned).min(axis=0) > 1e-4
    assert clear.mean() > 0.99
    assert (lpq_codes(image, 7) == expected)[clear].all()


@pytest.mark.parametrize("window", [3, 7])
@pytest.mark.parametrize("level", [np.uint8(255), np.uint16(4095), np.float32(0.7), 1e6 / 3])
def test_a_flat_patch_has_one_code(level, window):
    assert lpq(np.full((20, 20), level), window)[0] == 1


def test_dtype_does_not_break_ties():
    levels = np.random.default_rng(1).integers(250, 256, (60, 60)).astype(np.uint8)
    assert (lpq_codes(levels, 3, False) == lpq_codes(levels / 255, 3, False)).all()


def test_histogram_counts_the_codes():
    image = np.random.default_rng(2).random((33, 47))
    assert lpq(image) == pytest.approx(np.bincount(lpq_codes(image).ravel(), minlength=256) / 1395)


@pytest.mark.parametrize(
    ("image", "window", "cause"),
    [
        (np.ones((4, 9)), 5, "smaller than the LPQ window"),
        (np.ones((9, 9)), 4, "odd"),
        (np.ones((9, 9, 3)), 3, "2-D"),
        (np.full((9, 9), np.nan), 3, "NaN"),
    ],
)
def test_bad_input_is_named(image, window, cause):
    with pytest.raises(WoodlibError, match=cause):
        lpq(image, window)
