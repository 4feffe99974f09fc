import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.exposure import rescale_intensity

from woodlib.images import centre, crop_box, rescale, stretch, tiles

IMAGE = np.random.default_rng(0).beta(2, 5, (201, 300)).astype(np.float32)


@pytest.mark.parametrize("scale", [1, 255, 1 / 16])
def test_stretch_is_scikit_images_at_the_1st_and_99th_percentile(scale):
    expected = rescale_intensity(IMAGE, tuple(np.percentile(IMAGE, [1, 99])), (0, 1))
    assert np.abs(stretch(IMAGE * scale) - expected).max() < 1e-3


def test_8_bit_levels_stretch_exactly_as_their_fractions_do():
    levels = np.uint8(IMAGE * 255)[5:, 7:]
    assert (stretch(levels) == stretch(np.divide(levels, 255, dtype="f4"))).all()


def test_a_blank_image_stays_finite_and_a_speck_survives():
    image = np.full((50, 50), 0.4)
    assert not stretch(image).any()
    image[0, 0] = 0.5
    assert stretch(image).sum() == pytest.approx(1, abs=1e-3)  # 0.5 lies between two levels


def test_reducing_averages_blocks():
    blocks = IMAGE[:200].reshape(50, 4, 75, 4).mean(axis=(1, 3))
    assert rescale(IMAGE[:200], 0.25) == pytest.approx(blocks, abs=1e-6)


def test_quarters_put_the_image_together_again():
    a, b, c, d = tiles(IMAGE, "quarters")
    assert (np.block([[a, b], [c, d]]) == IMAGE[:200]).all()


def test_ogrn():
    plain, (original, smooth, turned, noisy) = tiles(IMAGE, "quarters"), tiles(IMAGE, "ogrn")
    assert (original == plain[0]).all()
    assert smooth == pytest.approx(gaussian_filter(plain[1], 1, mode="nearest"))
    assert (turned == plain[2].T[::-1]).all()
    assert np.mean(noisy != plain[3]) == pytest.approx(0.05, abs=0.01)
    assert set(noisy[noisy != plain[3]]) == {0, 1}


def test_centre_of_a_crop():
    assert centre(crop_box((100, 40), (20, 0, 0, 0)), 50) == (slice(35, 85), slice(0, 40))
