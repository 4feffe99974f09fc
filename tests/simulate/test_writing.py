from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from woodlib.collection import load_collection
from woodlib.errors import WoodlibError
from woodlib.simulate import read_mask, simulate, simulated_collection, writing

SMALL = {"species": 3, "trees": 2, "samples": 1, "size": 48}


def contents(folder, pattern="[!.]*"):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob(pattern) if p.is_file()}


def test_a_simulation_loads_as_a_collection_without_complaint_about_masks(tmp_path):
    collection = load_collection(simulate(tmp_path, **SMALL, resolution=4, masks=True))
    table = collection.table
    assert collection.simulated and len(collection.planes) == 3
    assert table.groupby("species").tree.nunique().to_dict() == {
        "Fictoxylon primum": 2,
        "Fictoxylon secundum": 2,
        "Fictodendron tertium": 1,
    }
    assert set(table.um_per_px) == {4} and set(table.family) == {"Fictaceae"}
    assert not any(".mask" in str(problem) for problem in collection.problems)
    for path in table.path:
        green, mask = np.asarray(Image.open(path))[..., 1], read_mask(path)
        assert green[mask.part == 0].mean() > green[mask.part > 0].mean() + 15


def test_the_truth_about_each_tree_is_written(tmp_path):
    for variations, same in [((0, 1), "vessel_diameter"), ((1, 0), "stain")]:
        simulate(tmp_path, **SMALL, tree_variation=variations[0], slide_variation=variations[1])
        truth = pd.read_csv(tmp_path / "anatomy.csv").query("species == 'Fictoxylon primum'")
        differs = truth[["vessel_diameter", "stain"]].nunique() == 2
        assert differs.to_dict() == {name: name != same for name in differs.index}


def test_the_seed_alone_decides_the_images(tmp_path):
    one, two, other = (
        contents(simulate(tmp_path / str(n), **SMALL, n_jobs=n_jobs, seed=seed).parent, "*.jpg")
        for n, (n_jobs, seed) in enumerate([(1, 0), (2, 0), (1, 1)])
    )
    assert one == two
    assert len({*one.values(), *other.values()}) == 2 * 15


def test_asking_for_more_keeps_the_images_that_were_there(tmp_path):
    simulate(tmp_path / "few", **SMALL, planes="radial")
    simulate(tmp_path / "more", species=4, trees=3, samples=2, size=48, masks=True)
    few, more = (contents(tmp_path / name, "*.jpg") for name in ("few", "more"))
    assert len(few) == 5 and few.items() <= more.items()


def test_a_rerun_replaces_the_earlier_simulation(tmp_path):
    simulate(tmp_path / "again", **SMALL, masks=True)
    for name in ("again", "fresh"):
        simulate(tmp_path / name, species=1, trees=1, samples=1, size=32)
    assert contents(tmp_path / "again") == contents(tmp_path / "fresh")


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize("name", ["notes.txt", "manifest.csv", "images/mine.jpg"])
def test_a_folder_that_holds_anything_else_is_left_alone(tmp_path, name, earlier):
    if earlier:
        simulate(tmp_path, species=1, trees=1, samples=1, size=32)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path, "*")
    with pytest.raises(WoodlibError, match=name):
        simulate(tmp_path, **SMALL)
    assert contents(tmp_path, "*") == before


def test_at_no_moment_does_a_manifest_describe_other_images(tmp_path, monkeypatch):
    """A kill leaves the folder as it is between two renames."""
    folder, seen = tmp_path / "wood", []
    old = contents(simulate(folder, **SMALL, seed=1).parent / "images")
    rename = Path.rename

    def look_and_rename(source, target):
        if (folder / "manifest.csv").exists():
            seen.append(contents(folder / "images") == old)
        else:
            with pytest.raises(WoodlibError):
                load_collection(folder)
            seen.append(True)
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", look_and_rename)
    simulate(folder, **SMALL)
    assert len(seen) >= 3 and all(seen)


def test_an_interrupted_run_keeps_the_earlier_simulation(tmp_path, monkeypatch):
    before = contents(simulate(tmp_path, **SMALL).parent)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(writing, "write_mask", interrupt)
    with pytest.raises(KeyboardInterrupt):
        simulate(tmp_path, **SMALL, seed=1, masks=True, n_jobs=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "bad",
    [
        {"species": 0},
        {"trees": 1.5},
        {"samples": "many"},
        {"size": 8},
        {"resolution": float("nan")},
        {"tree_variation": -1},
        {"slide_variation": 100},
        {"planes": ("axial",)},
        {"planes": ()},
        {"seed": -1},
        {"n_jobs": 0},
        {"species": 10**9},
    ],
)
def test_bad_options_are_refused_by_name_before_anything_is_written(tmp_path, bad):
    with pytest.raises(WoodlibError, match=next(iter(bad))):
        simulate(tmp_path / "wood", **bad)
    assert not (tmp_path / "wood").exists()


def test_a_missing_mask_is_explained(tmp_path):
    simulate(tmp_path, species=1, trees=1, samples=1, size=32)
    with pytest.raises(WoodlibError, match="has no mask"):
        read_mask(next(tmp_path.rglob("*.jpg")))


def test_the_cached_collection_is_drawn_once_for_each_set_of_options(monkeypatch):
    drawn, draw = [], writing.draw_section
    monkeypatch.setattr(writing, "draw_section", lambda *a, **k: drawn.append(1) or draw(*a, **k))
    requests = [SMALL, SMALL | {"size": (48, 48), "tree_variation": 1, "n_jobs": 1}]
    with ThreadPoolExecutor(2) as pool:
        one, two = pool.map(lambda options: simulated_collection(**options), requests)
    assert one == two and len(drawn) == 15
    assert read_mask(next(one.rglob("*.jpg"))).tissue.shape == (48, 48)
    assert simulated_collection(**SMALL, slide_variation=0) != one
