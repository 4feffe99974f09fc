"""Copies and overlapping fields join their trees or samples, and nothing else does."""

import cv2
import numpy as np
import pytest

from woodlib import Parameters, WoodlibError, load_collection
from woodlib.collection import check_collection, repair
from woodlib.evaluation import evaluate
from woodlib.features.upright import turn
from woodlib.imagefile import ImageSource
from woodlib.images import rescale
from woodlib.screening import copies


def jpeg(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 0)


CHANGES = {
    "saved again": jpeg,
    "cropped": lambda image: image[8:, 8:],
    "turned": np.rot90,
    "mirrored": np.fliplr,
    "reduced": lambda image: rescale(image, 0.7),
    "everything": lambda image: jpeg(rescale(turn(image[::-1].copy(), 20), 1.3)) // 2 + 60,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_tree_of_copies_is_no_unseen_tree(sections, filed, change):
    first = sections[sections["tree"] == "t1"]
    path = filed(first, first.assign(tree="t9", pixels=first["pixels"].map(change)))
    collection = load_collection(path, n_jobs=1)
    assert len(collection) == 16 and len(collection.copies) == 8
    assert set(collection.table["tree"]) == {"t1+t9"}
    assert collection.summary()["samples"].tolist() == [4] * 4
    assert str(collection.problems).count("They count as one tree") == 4
    with pytest.raises(WoodlibError, match="Every species has one tree"):
        evaluate(collection, "texture", "trees")


def test_without_tree_ids_overlapping_fields_stay_in_one_fold(sections, filed):
    rows = sections.drop(columns="tree").iloc[::2]
    halves = [[image[:, part] for image in rows["pixels"]] for part in (np.s_[:128], np.s_[64:])]
    collection = load_collection(filed(*(rows.assign(pixels=half) for half in halves)), n_jobs=1)
    assert not collection.has_trees and len(collection.copies) == 16
    said = evaluate(collection, "texture", "samples", Parameters(n_jobs=1)).table
    fold = said.set_index("transverse")["fold"]
    assert all(fold[f"{at}.png"] == fold[f"{at + 16}.png"] for at in range(16))


def test_a_copy_under_another_species_is_an_error(sections, filed):
    copy = sections.head(1).assign(species="Other", pixels=[jpeg(sections["pixels"][0])])
    with pytest.raises(WoodlibError, match="0.png: It shows the same wood as 32.png.*Other"):
        load_collection(filed(sections, copy), n_jobs=1)


def test_a_slight_likeness_joins_trees_but_is_no_error(sections, filed, tmp_path, monkeypatch):
    monkeypatch.setenv("WOODLIB_CACHE", str(tmp_path / "own"))
    last = len(sections) - 1
    monkeypatch.setattr(copies, "_nominate", lambda _: [(at, last) for at in range(last)])
    monkeypatch.setattr(copies, "shared_keypoints", lambda *_: 6)
    collection = load_collection(filed(sections), n_jobs=1)
    assert collection.table[collection.table["tree"].str.contains(r"\+")]["species"].nunique() == 1


def test_a_stamp_that_images_share_joins_none_of_them(sections, filed):
    def stamped(image):
        image = image.copy()
        image[60:130, 60:130] = sections["pixels"][31][:70, :70]
        return image

    rows = sections.head(16)
    assert not check_collection(
        filed(rows.assign(pixels=rows["pixels"].map(stamped)))
    ).collection.copies


def test_sound_wood_is_left_as_it_is(wood):
    collection = load_collection(wood, n_jobs=1)
    assert not collection.problems and not collection.table["margins"].map(any).any()


def test_few_pairs_are_compared_and_a_second_run_compares_none(sections, filed, monkeypatch):
    path, compared = filed(sections.assign(pixels=sections["pixels"].map(np.flipud))), []
    monkeypatch.setattr(copies, "shared_keypoints", lambda *pair: compared.append(pair))
    load_collection(path, n_jobs=1)
    assert 0 < len(compared) <= copies.PARTNERS * len(sections)
    monkeypatch.setattr(ImageSource, "levels", None)
    monkeypatch.setattr(repair, "load_sketch", None)
    load_collection(path, n_jobs=1)


def test_copies_are_found_without_a_cache(sections, filed, tmp_path, monkeypatch):
    path = filed(
        sections.head(10), sections.head(1).assign(tree="x", pixels=[jpeg(sections["pixels"][0])])
    )
    monkeypatch.setenv("WOODLIB_CACHE", str(path / "below a file"))
    assert load_collection(path, n_jobs=1).copies == (("0.png", "10.png"),)
