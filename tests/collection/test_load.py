"""Labels, the audit, the cache of decoded images, and the report."""

import datetime
import json
import os
import shutil

import numpy as np
import openpyxl
import pytest
from PIL import Image

from woodlib.collection import check_collection, load_collection
from woodlib.errors import WoodlibError
from woodlib.imagefile import ImageSource


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that have been decoded."""
    names, levels = [], ImageSource.levels

    def spy(source):
        names.append(source.path.rpartition(os.sep)[2])
        return levels(source)

    monkeypatch.setattr(ImageSource, "levels", spy)
    return names


def said(path):
    return "\n".join(map(str, load_collection(path).problems))


def test_defaults_invent_no_tree_and_no_family(manifest):
    collection = load_collection(manifest("path,species", "a.png,Intsia.spp", "b.png,Khaya sp"))
    assert collection.planes == ("transverse",)
    assert collection.taxonomy["genus"].tolist() == ["Intsia", "Khaya"]
    assert collection.table[["tree", "family", "um_per_px"]].isna().all().all()
    assert not (collection.has_trees or collection.has_families or collection.has_resolution)
    assert not collection.problems and not collection.simulated


def test_an_epithet_joins_its_genus_and_one_row_gives_a_genus_its_family(manifest):
    lines = ["a.png,Afzelia,africana,Fabaceae", "b.png,Afzelia,bella,", "c.png,Mammea,africana,NA"]
    collection = load_collection(manifest("path,genus,species,family", *lines))
    assert collection.species == ["Afzelia africana", "Afzelia bella", "Mammea africana"]
    assert collection.table["family"].fillna("").tolist() == ["Fabaceae", "Fabaceae", ""]
    assert not collection.has_families
    assert "no family for Mammea africana" in str(collection.problems)


def test_planes_pair_in_name_order_within_a_tree(manifest, tmp_path):
    Image.new("L", (9, 9), 200).save(tmp_path / "r1.png")
    lines = [f"{name}.png,A,1,{name[0]}" for name in ("x10", "x2", "x1", "r2", "r1", "t1")]
    path = manifest("path,species,tree,plane", *lines, "r0.png,A,2,r", "b.png,B,1,x")
    table = load_collection(path).table
    samples = table.groupby(["species", "tree", "sample"])["name"].agg(" ".join).tolist()
    assert samples == ["x1.png t1.png", "x2.png r2.png", "x10.png", "r0.png", "b.png"]
    assert table["plane"].tolist()[:2] == ["transverse", "tangential"]
    assert said(path).startswith("r1.png: It is blank")


def test_an_unnamed_image_never_joins_a_named_sample(manifest):
    path = manifest("path,species,sample", "a.png,A,#1", "b.png,A,", "c.png,B,1")
    assert check_collection(path).as_json()["samples"] == 3


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("family", ["Fabaceae", "Meliaceae", "X"], "genus Afzelia is in 2 families"),
        ("genus", ["Afzelia", "Intsia", "Khaya"], "species Afzelia bella is in 2 genera"),
        ("sample", ["1", "1", "1"], "Sample '1' of Afzelia bella has 2 transverse images"),
        ("um_per_px", ["2", "", "2"], r"um_per_px is missing for 1 image: b.png \(row 3\)"),
        ("um_per_px", ["2", "0", "2"], "um_per_px is '0'"),
        ("um_per_px", ["2", "2 mm", "2"], "um_per_px is '2 mm'"),
        ("plane", ["TS", "T", "R"], "'T' is no plane for b.png"),
        ("plane", ["TS", "", "R"], "There is no plane for b.png"),
    ],
)
def test_labels_that_would_mislead_are_refused(manifest, column, values, message):
    starts = ["a.png,Afzelia bella", "b.png,Afzelia bella", "c.png,Khaya sp"]
    lines = map(",".join, zip(starts, values, strict=True))
    with pytest.raises(WoodlibError, match=message):
        load_collection(manifest(f"path,species,{column}", *lines))


def test_one_species_is_refused(manifest):
    with pytest.raises(WoodlibError, match="only one species, Oak"):
        load_collection(manifest("path,species", "a.png,Oak", "b.png,oak"))


def test_all_errors_come_in_one_message(manifest, tmp_path):
    (tmp_path / "empty.png").touch()
    path = manifest("path,species,plane", "empty.png,A,TS", "gone.jpg,A,TS", "b.png,B,sideways")
    with pytest.raises(WoodlibError, match="has 3 errors") as caught:
        load_collection(path)
    for cause in ("empty.png: The file is empty", "gone.jpg: There is no such", "'sideways'"):
        assert cause in str(caught.value)
    assert cause in check_collection(path).as_text()


@pytest.mark.parametrize("content", [None, b"", b"PK\3\4junk", b"path,species\n.,A\nx,B"])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.h5", "a.png"])
def test_what_is_no_collection_still_gets_a_report(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    report = check_collection(tmp_path / name)
    assert not report.ok and "Errors" in report.as_text()
    assert json.loads(json.dumps(report.as_json()))["images"] == 0


def test_tree_ids_on_some_rows_only_are_not_trusted(manifest):
    path = manifest("path,species,tree", "a.png,A,1", "b.png,A,", "c.png,B,1")
    assert not load_collection(path).has_trees
    assert "no tree id for 1 image: b.png (row 3)" in said(path)
    assert check_collection(path).as_json()["trees"] is None


def test_near_names_are_pointed_out_and_kept_apart(manifest):
    lines = ["a.png,Khaya anthotheca,T1", "b.png,Khaya anthotheca,t01", "c.png,Khaya anthoteca,1"]
    path = manifest("path,species,tree", *lines)
    assert check_collection(path).as_json()["trees"] == 3
    assert "'Khaya anthoteca' and 'Khaya anthotheca'" in said(path)
    assert "tree ids 'T1', 't01'" in said(path)


@pytest.mark.parametrize(
    ("label", "clash"), [("A,1", None), ("A,", None), ("A,2", "trees"), ("B,1", "species")]
)
def test_identical_pixels_in_another_format(manifest, picture, tmp_path, label, clash):
    with Image.open(picture("b.png")) as image:
        Image.fromarray(np.asarray(image, np.uint16) * 257).save(tmp_path / "a.tif")
    path = manifest("path,species,tree", "b.png,A,1", f"a.tif,{label}", "c.png,B,1")
    if clash:
        with pytest.raises(WoodlibError, match=f"identical to .* different {clash}"):
            load_collection(path)
    else:
        assert load_collection(path).table["tree"].tolist() == ["1", "1"]
        assert "They count once" in said(path)


def test_a_row_typed_twice_counts_once(manifest):
    path = manifest("path,species,sample", "a.png,A,1", "a.png,A,1", "b.png,B,1")
    assert len(load_collection(path)) == 2


def test_scale_that_could_give_a_species_away_is_pointed_out(manifest, picture):
    picture("big.png", size=(24, 32)), picture("turned.png", size=(16, 12))
    assert "differ in size" in said(manifest("path,species", "a.png,A", "big.png,B"))
    assert not said(manifest("path,species", "a.png,A", "turned.png,B"))
    lines = ["path,species,um_per_px", "a.png,A,2", "big.png,B,1"]
    assert "Resolution goes with species" in said(manifest(*lines))
    assert not said(manifest(*lines, "c.png,A,1", "d.png,B,2"))


def test_a_very_dark_image_is_pointed_out(manifest, tmp_path):
    Image.fromarray(np.eye(12, 16, dtype=np.uint16) * 16000).save(tmp_path / "dark.png")
    assert "14-bit" in said(manifest("path,species", "dark.png,A", "b.png,B"))


def test_a_family_is_chosen_before_anything_is_decoded(manifest, decoded):
    lines = ["a.png,A,Lauraceae", "b.png,B,Lauraceae", "c.png,C,Fagaceae", "gone.jpg,D,Fagaceae"]
    path = manifest("path,species,family", *lines)
    assert load_collection(path, family="lauraceae").species == ["A", "B"]
    assert sorted(decoded) == ["a.png", "b.png"]
    with pytest.raises(WoodlibError, match="no family 'Lauracae'. Did you mean 'Lauraceae'"):
        load_collection(path, family="Lauracae")
    with pytest.raises(WoodlibError, match="names no families"):
        load_collection(manifest("path,species", "a.png,A", "b.png,B"), family="Lauraceae")


def test_only_new_or_changed_files_are_decoded(tmp_path, picture, decoded):
    picture("A/a.png"), picture("B/b.png")
    load_collection(tmp_path)
    decoded.clear()
    edited = picture("A/c.png")
    before = load_collection(tmp_path).fingerprint
    assert load_collection(tmp_path).fingerprint == before
    assert decoded == ["c.png"]
    old = edited.stat()
    picture("A/c.png")
    os.utime(edited, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert edited.stat().st_size == old.st_size
    assert load_collection(tmp_path).fingerprint != before
    assert decoded == ["c.png", "c.png"]


def test_the_fingerprint_follows_labels_but_not_order_or_place(manifest, tmp_path_factory):
    header, *lines = "path,species,tree", "a.png,A,1", "b.png,A,1", "c.png,B,1"
    path = manifest(header, *lines)
    first = load_collection(path)
    moved = shutil.copytree(path.parent, tmp_path_factory.mktemp("moved") / "wood")
    assert load_collection(moved).fingerprint == first.fingerprint
    assert load_collection(manifest(header, *lines[::-1])).table.equals(first.table)
    assert (
        load_collection(manifest(header, "a.png,A,0", *lines[1:])).fingerprint != first.fingerprint
    )
    part = first.subset(first.table["species"] == "B")
    assert part.fingerprint != first.fingerprint and part.table.index.tolist() == [0]
    assert part.sources() == [ImageSource(str(path.parent / "c.png"))]


def test_the_report_says_what_can_be_tested(manifest):
    lines = ["c.png,B,1,TS", "a.png,A,1,TS", "ar.png,A,1,RLS", "b.png,A,2,TS", "br.png,A,2,RLS"]
    report = check_collection(manifest("path,species,tree,plane", *lines))
    facts, text = json.loads(json.dumps(report.as_json(), allow_nan=False)), report.as_text()
    assert [facts[key] for key in ("images", "samples", "trees", "species")] == [5, 3, 3, 2]
    assert facts["planes"] == ["transverse", "radial"] and report.ok
    assert {problem["severity"] for problem in facts["problems"]} == {"warning"}
    assert "1 of the 2 species cannot be tested on an unseen tree, having only one: B." in text
    assert "no radial image in 1 sample" in text
    assert "Row 3 was read as\n  name       a.png" in text
    summary = report.collection.summary()[["trees", "samples", "transverse", "radial"]]
    assert summary.to_numpy().tolist() == [[2, 2, 2, 2], [1, 1, 1, 0]]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("end-grain/reference", [1125, 1125, None, 21]),
        ("end-grain/by-source.csv", [1572, 1572, 37, 21]),  # of 42 ids, five pairs share wood
        ("three-planes", [90, 30, None, 30]),
    ],
)
def test_real_collections(shared, name, counts):
    facts = check_collection(shared / "data" / name).as_json()
    assert facts["ok"]
    assert [facts[key] for key in ("images", "samples", "trees", "species")] == counts


@pytest.mark.parametrize("void", ["unknown", "?", "#N/A", "NA", "n.a.", "--", "#REF!", "#DIV/0!"])
def test_a_placeholder_is_missing_in_every_column(manifest, void):
    lines = ["a.png,A,1,1,F,2", f"b.png,A,{void},{void},{void},{void}", "c.png,B,1,1,F,2"]
    collection = load_collection(manifest("path,species,tree,sample,family,note", *lines))
    assert not collection.has_trees and collection.has_families
    assert collection.table.set_index("name").loc["b.png", ["sample", "note"]].tolist() == [
        "#1",
        "",
    ]
    assert f"id of {void!r} is read as missing: see b.png (row 3)" in str(collection.problems)


@pytest.mark.parametrize(
    "mangled", ["03-Jan", "Jan-03", "3. Mrz", "1/3/2024", "2024-01-03", "1月3日", "1.23457E+11"]
)
def test_an_id_that_a_spreadsheet_has_changed_is_refused(manifest, mangled):
    with pytest.raises(WoodlibError, match=r"The tree is .* for b.png \(row 3\): a spreadsheet"):
        load_collection(
            manifest("path,species,tree", "a.png,A,1-3", f"b.png,A,{mangled}", "c.png,B,1")
        )


@pytest.mark.parametrize("cell", [datetime.date(2024, 1, 3), 12345678901234567])
def test_a_date_or_a_rounded_number_in_a_workbook_is_refused(picture, tmp_path, cell):
    workbook = openpyxl.Workbook()
    for row in [("path", "species", "tree"), ("a.png", "A", cell), ("b.png", "B", cell)]:
        workbook.active.append(row)
    picture("a.png"), picture("b.png"), workbook.save(tmp_path / "manifest.xlsx")
    with pytest.raises(WoodlibError, match=r"a.png \(row 2\).*a spreadsheet has made"):
        load_collection(tmp_path)


@pytest.mark.parametrize(
    "ids", [("MAR-12", "1-3"), ("NA 1", "#2"), ("12E3", "1.10"), ("2021-05-12", "2021-06-01")]
)
def test_ids_that_only_look_odd_are_kept(manifest, ids):
    path = manifest("path,species,tree", f"a.png,A,{ids[0]}", f"b.png,B,{ids[1]}")
    assert tuple(load_collection(path).table["tree"]) == ids
