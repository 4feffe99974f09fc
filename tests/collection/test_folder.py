import shlex
import unicodedata

import pytest

from woodlib.collection import draft_manifest, load_collection
from woodlib.errors import WoodlibError


def test_clutter_is_skipped_and_spellings_are_one(tmp_path, picture):
    for name in [
        "Ipê roxo/a.PNG",
        unicodedata.normalize("NFD", "Ipê_roxo /b.Jpg "),
        "Tan oak/c.tif",
    ]:
        picture(name)
    for name in [".DS_Store", "Tan oak/._c.tif", "Tan oak/Thumbs.db", "__MACOSX/Tan oak/c.tif"]:
        picture(name)
    picture("Tan oak/.ipynb_checkpoints/c.png")
    (tmp_path / "Tan oak/loop").symlink_to(tmp_path)
    collection = load_collection(tmp_path)
    assert collection.table["species"].tolist() == ["Ipê roxo", "Ipê roxo", "Tan oak"]
    assert not collection.problems


def test_what_is_passed_over_is_named(tmp_path, picture):
    for name in ("A/a.png", "B/b.png", "B/c.czi", "loose.png"):
        picture(name)
    collection = load_collection(tmp_path)
    assert len(collection) == 2
    assert "B/c.czi" in str(collection.problems) and "loose.png" in str(collection.problems)


@pytest.mark.parametrize(
    ("layout", "planes", "pattern"),
    [
        ("{}/T1/{}_1.png", ["TS", "RLS"], "{species}/{tree}/{plane}_{}"),
        ("{}/{}/1.png", ["Transverse", "radial"], "{species}/{plane}/{}"),
        ("{}/Tw12_{}.png", ["cross", "tangential"], "{species}/{}_{plane}"),
        ("{}/12-{}.png", ["X", "T", "R"], "{species}/{}-{plane}"),
        ("{1}/{0}_1.png", ["transverse", "radial"], "{plane}/{species}_{}"),
    ],
)
def test_a_layout_with_planes_is_refused_with_a_command_that_works(
    tmp_path, picture, layout, planes, pattern
):
    for species in ("Afzelia bella", "Khaya sp"):
        for plane in planes:
            picture("my wood/" + layout.format(species, plane))
    with pytest.raises(WoodlibError) as caught:
        load_collection(tmp_path / "my wood")
    *_, folder, _, suggested, _, out = shlex.split(str(caught.value).splitlines()[-1])
    assert suggested == pattern
    draft_manifest(folder, suggested, out)
    collection = load_collection(folder)
    assert collection.species == ["Afzelia bella", "Khaya sp"]
    assert len(collection.planes) == len(planes)


def test_a_folder_without_species_folders_is_refused(tmp_path, picture):
    picture("a.png")
    with pytest.raises(WoodlibError, match="no images in species folders"):
        load_collection(tmp_path)


def test_two_cameras_are_not_two_species(shared):
    with pytest.raises(WoodlibError, match="more than one folder deep") as caught:
        load_collection(shared / "data/end-grain")
    assert "--pattern '{}/{species}/{}'" in str(caught.value)
