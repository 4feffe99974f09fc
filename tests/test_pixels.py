import cv2
import numpy as np
import pytest

from woodlib.errors import WoodlibError
from woodlib.features.lpq import lpq
from woodlib.features.sift import sift
from woodlib.features.texture import texture
from woodlib.images import stretch, tiles

SPOTS = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8)
LEVELS = cv2.resize(SPOTS, (96, 96), interpolation=cv2.INTER_CUBIC)
FRACTIONS = np.divide(LEVELS, 255, dtype=np.float32)
TYPES = {
    "uint8": LEVELS,
    "uint16": LEVELS.astype(np.uint16) * 257,
    "int64": LEVELS.astype(np.int64),
    "float64": LEVELS / 255,
    "float to 255": LEVELS.astype(np.float32),
}
FUNCTIONS = {
    "sift": sift,
    "lpq": lpq,
    "stretch": stretch,
    "texture": texture,
    "tiles": lambda image: tiles(image, "ogrn"),
}


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_type_of_an_array_does_not_matter(name, kind):
    expected = np.asarray(FUNCTIONS[name](FRACTIONS))
    assert expected.any()
    np.testing.assert_allclose(np.asarray(FUNCTIONS[name](TYPES[kind])), expected, atol=1e-3)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_nan_is_refused(name):
    with pytest.raises(WoodlibError, match="(?i)nan"):
        FUNCTIONS[name](np.where(LEVELS > 250, np.nan, FRACTIONS))


@pytest.mark.parametrize("name", ["sift", "lpq", "texture", "tiles"])
def test_colour_is_refused(name):
    with pytest.raises(WoodlibError, match="2-D"):
        FUNCTIONS[name](np.dstack([LEVELS] * 3))
