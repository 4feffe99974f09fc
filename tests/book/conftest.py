import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from woodlib.book.sources import find_sources

AWKWARD = ["Acer <script>alert(1)</script>", "Ulmus $a$ *b* {c} {ref}`d`", "=Quercus \"e\" 'f'"]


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
    manual = (find_sources() / "book/manual/extending.md").read_text("utf-8")
    return re.search(r"```python\n(# %% .*?)```", manual, re.DOTALL)[1]
