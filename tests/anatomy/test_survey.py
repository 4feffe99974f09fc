import json
import sys

import cv2
import pandas as pd
import pytest

from woodlib.cli import main


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs `woodlib measure`, and gives its exit code or message, and what it printed."""

    def measure(*arguments):
        monkeypatch.setattr(sys, "argv", ["woodlib", "measure", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, capsys.readouterr().out

    return measure


@pytest.fixture
def folder(tmp_path, drawn):
    """One species, out of order, with a copy, a radial image, a blank, and one name twice."""
    for name, width in (("b/x", 150), ("a/x", 70), ("a/copy", 70)):
        ovals = [(x, y, width, width) for x in (320, 720, 1120) for y in (200, 500, 800, 1100)]
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / f"{name}.png"), drawn(ovals, side=1400))
    cv2.imwrite(str(tmp_path / "a/=blank.png"), 0 * drawn([]))
    (tmp_path / "manifest.csv").write_text(
        "path,species,tree,plane,um_per_px\n"
        "b/x.png,Acer rubrum,=2,transverse,4\n"
        "a/x.png,Acer rubrum,1,radial,4\n"
        "a/x.png,Acer rubrum,1,transverse,4\n"
        "a/=blank.png,Acer rubrum,1,transverse,4\n"
        "a/copy.png,Acer rubrum,1,transverse,4\n"
    )
    return tmp_path


def test_a_collection_in_the_order_of_its_manifest(run, folder):
    code, text = run(folder, "--json", "--out", folder / "out")
    entries = json.loads(text)
    assert code == 0
    assert [one["path"] for one in entries] == ["b/x.png", "a/x.png", "a/=blank.png", "a/copy.png"]
    diameters = [one["vessel_diameter"] for one in entries]
    assert diameters.pop(2) is None
    assert diameters == pytest.approx([150, 70, 70], rel=0.06)
    assert "no vessels" in entries[2]["reasons"]["vessel_diameter"]

    images, trees, vessels = (
        pd.read_csv(folder / f"out/{name}.csv") for name in ("images", "trees", "vessels")
    )
    assert trees[["tree", "images", "measured"]].to_numpy().tolist() == [["'=2", 1, 1], ["1", 3, 2]]
    assert trees["iawa"].tolist() == ["5 9 42 47 115", "5 9 41 47 115"]
    assert vessels["path"].value_counts().tolist() == [12, 12, 12]
    assert images["outline"].nunique() == len(list(folder.glob("out/outlines/*"))) == 4
    picture = cv2.imread(str(folder / "out" / images["outline"][0]))
    assert (picture[..., 0] != picture[..., 2]).sum() > 1000


def test_plain_files_need_a_scale(run, folder):
    files = folder / "b/x.png", folder / "a/x.png"
    code, text = run(*files)
    assert code == 0 and text.count("no scale") == 2
    entries = json.loads(run(*files, "--um-per-px", 6, "--json")[1])
    assert [one["vessel_diameter"] for one in entries] == pytest.approx([225, 105], rel=0.08)


def test_a_folder_of_images_leaves_out_its_own_outlines(run, folder):
    for _ in range(2):
        text = run(folder / "b", "--um-per-px", 4, "--json", "--out", folder / "b/out")[1]
        assert len(json.loads(text)) == 1
    assert pd.read_csv(folder / "b/out/trees.csv").empty


def test_places_are_in_the_uncropped_image(run, folder):
    run(folder / "b/x.png", "--um-per-px", 4, "--crop", "0,0,120,0", "--out", folder / "out")
    assert set(pd.read_csv(folder / "out/vessels.csv")["x"].round(-1)) == {180, 280}


def test_bad_input_ends_in_one_message(run, folder):
    (folder / "broken.png").write_text("not a picture")
    (folder / "radial.csv").write_text("path,species,plane\na/x.png,Acer rubrum,radial\n")
    for arguments, message in [
        ([folder / "broken.png", "--out", folder / "out"], "not a PNG"),
        ([folder / "absent"], "no such file"),
        ([folder / "radial.csv"], "no transverse image"),
        ([folder, "--um-per-px", 0], "positive"),
        ([folder, "--crop", 900], "leaves nothing"),
    ]:
        assert message in run(*arguments)[0]
    assert not (folder / "out/images.csv").exists()
