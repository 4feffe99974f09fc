from dataclasses import replace

import numpy as np
import pytest

from woodlib import Identifier, Parameters, WoodlibError, read_image
from woodlib.features import deep
from woodlib.features.upright import upright
from woodlib.images import stretch
from woodlib.keys import key
from woodlib.methods import deep_extractor
from woodlib.simulate import simulate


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


@pytest.fixture
def network():
    try:
        deep.weights(download=False)
    except WoodlibError as error:
        pytest.skip(str(error))


def test_the_download_asks_for_the_pinned_revision(monkeypatch, tmp_path):
    hub, asked = pytest.importorskip("huggingface_hub"), []
    monkeypatch.delenv("WOODLIB_DINOV2", raising=False)
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, revision: asked.append(revision))
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, revision: tmp_path / revision / "file")
    assert deep.weights().name == deep.REVISION and set(asked) == {deep.REVISION}


def test_a_model_without_one_pass_sees_its_queries_either_way_up(network, tmp_path):
    data = simulate(tmp_path / "wood", species=2, trees=2, samples=2, size=64, planes="transverse")
    new = Identifier.train(data, "deep", Parameters(n_jobs=1))
    new.save(tmp_path / "new.zip")
    assert Identifier.load(tmp_path / "new.zip").one_pass
    image = next(tmp_path.rglob("*.jpg"))
    seen = upright(stretch(read_image(image)))
    either_way = (deep.tokens(seen) + deep.tokens(seen[::-1, ::-1])) / 2
    wanted = new.views["transverse"].features.whiten(either_way)
    assert replace(new, one_pass=False).look(image)[0].point == pytest.approx(wanted, abs=0.01)
    assert new.look(image)[0].point != pytest.approx(wanted, abs=0.01)


def test_the_network_gives_the_same_features_for_an_image_that_lies_on_its_side(network):
    rng = np.random.default_rng(0)
    image = (rng.random(70) + 0.2 * rng.random((56, 70))).astype("f4")
    features = deep.deep(image)
    assert features.shape == (1, sum(length for length, _ in deep.PARTS))
    either_end = [deep.deep(np.rot90(image, quarters).copy()) for quarters in (1, 3)]
    assert min(np.abs(turned - features).max() for turned in either_end) < 1e-4
    assert deep.both_ends(image[::-1, ::-1]) == pytest.approx(deep.both_ends(image), abs=1e-4)
    assert np.abs(deep.deep(1 - image) - features).max() > 0.1
