import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from woodlib import process

AWKWARD = ["Acer <script>alert(1)</script>", "Ulmus $a$ *b* {c} {ref}`d`", "=Quercus \"e\" 'f'"]


def pytest_configure():
    process.tune()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker builds the book and tests it, while the other takes the rest."""
    for item in items:
        if item.get_closest_marker("book"):
            item.add_marker(pytest.mark.xdist_group("book"))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """The workers of one run share it, and so compile each loop once."""
    own = tmp_path_factory.getbasetemp()
    run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WOODLIB_CACHE", str(run / "cache"))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real pictures beside the checkout. They may not be copied into it."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real pictures in ../shared")
    return folder


@pytest.fixture(scope="session")
def wood(tmp_path_factory, private_cache):
    """A folder of simulated wood: four species, of which the last has one tree. Read only."""
    from woodlib.simulate import simulate

    folder = tmp_path_factory.mktemp("simulated") / "wood"
    simulate(folder, species=4, trees=3, samples=2, size=160, n_jobs=1)
    return folder


@pytest.fixture
def blobs():
    """Makes features, species and trees. `signal` parts species, and `tree_effect` trees."""

    def make(species=4, trees=4, rows=5, width=12, signal=1.0, tree_effect=0.0, seed=0):
        rng = np.random.default_rng(seed)
        tree = np.repeat(np.arange(species * trees), rows)
        y = tree // trees
        X = rng.normal(size=(len(y), width)) + signal * rng.normal(size=(species, width))[y]
        return X + tree_effect * rng.normal(size=(species * trees, width))[tree], y, tree

    return make


@pytest.fixture(autouse=True)
def no_default_data(monkeypatch):
    monkeypatch.delenv("WOODLIB_DATA", raising=False)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A manifest of noise, whose path and species would each be markup somewhere."""
    folder = tmp_path_factory.mktemp("data") / "it's {a} $b é"
    folder.mkdir()
    rows = pd.MultiIndex.from_product(
        [AWKWARD, ["1", "2"], ["transverse", "radial"]], names=["species", "tree", "plane"]
    ).to_frame(index=False)
    rows["family"] = ["Sapindaceae"] * 4 + ["Other"] * 8
    rows["path"] = [f"{number}.png" for number in rows.index]
    random = np.random.default_rng(0)
    for name in rows["path"]:
        Image.fromarray(random.integers(0, 256, (96, 96), np.uint8)).save(folder / name)
    rows.to_csv(folder / "manifest.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def example_chapter():
    """The whole chapter that the manual shows."""
    manual = (Path(__file__).parents[1] / "book/manual/extending.md").read_text("utf-8")
    return re.search(r"```python\n(# %% .*?)```", manual, re.DOTALL)[1]
