import numpy as np
import pytest

from woodlib import Identifier, Parameters, WoodlibError
from woodlib.features import deep
from woodlib.keys import key
from woodlib.methods import deep_extractor


def test_without_the_extra_the_remedy_comes_before_the_collection_is_read(monkeypatch):
    monkeypatch.setattr(deep, "find_spec", lambda name: None)
    with pytest.raises(WoodlibError, match=r"pip install '\.\[deep\]'"):
        Identifier.train("no such folder", "deep")


def test_a_folder_must_hold_the_network_and_its_weights_are_in_the_cache_key(monkeypatch, tmp_path):
    monkeypatch.setattr(deep, "find_spec", lambda name: True)
    monkeypatch.setenv("WOODLIB_DINOV2", str(tmp_path))
    with pytest.raises(WoodlibError, match="model.safetensors"):
        deep.identity()
    keys = set()
    for content in ("one", "other", "one"):
        for name in deep.FILES:
            (tmp_path / name).write_text(content)
        keys.add(key(deep_extractor(Parameters()).describe))
    assert len(keys) == 2


def test_the_network_gives_the_same_features_however_the_image_is_turned():
    try:
        deep.weights(download=False)
    except WoodlibError as error:
        pytest.skip(str(error))
    rng = np.random.default_rng(0)
    image = (rng.random(70) + 0.2 * rng.random((56, 70))).astype("f4")
    features = deep.deep(image)
    assert features.shape == (1, sum(length for length, _ in deep.PARTS))
    for quarters in (1, 2):
        assert deep.deep(np.rot90(image, quarters).copy()) == pytest.approx(features, abs=1e-4)
    assert np.abs(deep.deep(1 - image) - features).max() > 0.1
