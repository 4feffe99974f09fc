import cv2
import numpy as np
import pandas as pd
import pytest

from woodlib import load_collection
from woodlib.simulate import simulate


@pytest.fixture(scope="session")
def sections(tmp_path_factory, private_cache):
    """Grey transverse sections: 4 species of 4 trees of 2 samples, with `pixels`."""
    folder = tmp_path_factory.mktemp("sections") / "wood"
    shape = {"species": 5, "trees": 4, "samples": 2, "size": 192, "planes": "transverse"}
    simulate(folder, **shape, n_jobs=1)
    table = load_collection(folder, n_jobs=1).table.head(32)
    pixels = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in table["path"]]
    return table[["species", "tree"]].assign(pixels=pixels)


@pytest.fixture
def filed(tmp_path):
    """Write rows with `pixels` as a collection, and return its manifest."""

    def write(*tables):
        rows = pd.concat(tables, ignore_index=True)
        suffixes = rows.get("suffix", pd.Series("png", rows.index)).fillna("png")
        rows["path"] = rows.index.astype(str) + "." + suffixes
        for path, pixels in zip(rows["path"], rows.pop("pixels"), strict=True):
            cv2.imwrite(str(tmp_path / path), np.ascontiguousarray(pixels))
        rows.to_csv(tmp_path / "manifest.csv", index=False)
        return tmp_path / "manifest.csv"

    return write
