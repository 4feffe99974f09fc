import h5py
import numpy as np
import pandas as pd
import pytest

from woodlib.collection import check_collection, load_collection
from woodlib.comparison import compare
from woodlib.errors import WoodlibError
from woodlib.parameters import Parameters

LAUREL, BEECH = "Lauraceae/Laurus/Laurus_nobilis/007", "Fagaceae/Fagus/Fagus_crenata/prep_1"


def write(path, shapes):
    random = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        for name, shape in shapes.items():
            file[name] = random.integers(0, 256, shape, np.uint8)
    return path


@pytest.mark.parametrize(("side", "um_per_px"), [(900, 2.96), (600, 4.44), (64, np.nan)])
def test_labels_pixels_and_resolution(tmp_path, side, um_per_px):
    path = write(tmp_path / "x.h5", {LAUREL: (2, side, side), BEECH: (1, side, side)})
    collection = load_collection(path)
    last = collection.table.iloc[-1]
    assert last[["family", "species", "tree"]].tolist() == ["Lauraceae", "Laurus nobilis", "007"]
    np.testing.assert_equal(last["um_per_px"], um_per_px)
    with h5py.File(path) as file:
        np.testing.assert_allclose(collection.sources()[-1].read(), file[LAUREL][1] / 255, 1e-6)
    assert collection.sources()[0].read_colour().shape == (side, side, 3)


def test_the_nearest_attribute_wins(tmp_path):
    path = write(tmp_path / "x.h5", {LAUREL: (1, 600, 600), BEECH: (1, 600, 600)})
    with h5py.File(path, "a") as file:
        file.attrs.update(um_per_px=1.5, simulated=True)
        file[LAUREL].attrs["um_per_px"] = np.float32(2.96)
    collection = load_collection(path)
    assert collection.table["um_per_px"].tolist() == [1.5, 2.96] and collection.simulated


def test_another_layout_and_a_broken_download_are_refused(tmp_path):
    path = write(tmp_path / "x.h5", {LAUREL: (1, 8, 8), BEECH: (1, 8, 8), "a/b": (1, 8, 8)})
    with pytest.raises(WoodlibError, match="a/b, of shape .* does not fit"):
        load_collection(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(WoodlibError, match="cannot be read as HDF5"):
        load_collection(path)


def test_most_lauraceae_cannot_be_tested_on_an_unseen_tree(shared, tmp_path):
    index = pd.read_csv(shared / "data/kyoto-xdd-index.csv")
    shapes = {row.dataset_path: (row.n_images, 8, 8) for row in index.itertuples()}
    report = check_collection(write(tmp_path / "x.h5", shapes), family="Lauraceae")
    assert report.ok
    assert len(report.collection) == index["n_images"][index["family"] == "Lauraceae"].sum()
    assert "27 of the 39 species cannot be tested on an unseen tree" in report.as_text()
    assert "On unseen trees: 12 of the 39 species" in report.as_text()
    parameters = Parameters(data=tmp_path / "x.h5", family="Lauraceae", forest_size=5, n_jobs=1)
    comparison = compare(parameters, ["lpq-rf"])
    assert [len(result.by_species()) for result in comparison.results] == [12, 12]
    assert "27 of the 39 species cannot be tested on an unseen tree" in comparison.as_text()
