import pytest

from woodlib.collection import congo_table, draft_manifest, load_collection
from woodlib.errors import WoodlibError

PATTERN = "{species}/{tree}/{plane}_{}"


def test_table_1_has_the_papers_counts():
    table = congo_table()
    assert table[["species", "genus", "family"]].nunique().tolist() == [77, 58, 23]
    assert len(table.drop_duplicates(["family", "subfamily"])) == 29


def test_a_draft_loads_back_and_lists_what_did_not_match(tmp_path, picture):
    good = [
        "=SUM(1)/-1/TS_a_b.png",
        "Lepplaea_cedrata/007/rls_1.JPG",
        "Leplaea nova/N4/cross_1.png",
    ]
    for name in [*good, "Oak/1/side_1.png", "Oak/TS_1.png", "Oak/1/2/TS_1.png"]:
        picture(f"wood/{name}")
    out = tmp_path / "lists/m.csv"
    text = draft_manifest(tmp_path / "wood", PATTERN, out, um_per_px=1.39)
    assert "3 images of 3 species" in text and "no family for 1 species:\n  =SUM(1)" in text
    assert all(name in text for name in ("Oak/1/side_1.png", "Oak/TS_1.png", "Oak/1/2/TS_1.png"))
    assert ",'=SUM(1),'-1," in out.read_text()
    table = load_collection(out).table.fillna({"family": ""})
    assert table[["species", "tree", "plane", "family", "um_per_px"]].to_numpy().tolist() == [
        ["=SUM(1)", "-1", "transverse", "", 1.39],
        ["Leplaea nova", "N4", "transverse", "Meliaceae", 1.39],
        ["Lepplaea cedrata", "007", "radial", "Meliaceae", 1.39],
    ]


def test_only_an_unedited_draft_is_replaced(tmp_path, picture):
    picture("Oak/1/TS_1.png")
    out = tmp_path / "manifest.csv"
    draft_manifest(tmp_path, "{species}/{}/{}", out)
    draft_manifest(tmp_path, PATTERN, out)
    edited = out.read_text().replace("transverse", "radial")
    out.write_text(edited)
    with pytest.raises(WoodlibError, match="your own edits"):
        draft_manifest(tmp_path, PATTERN, out)
    assert out.read_text() == edited and "radial" in edited


def test_a_species_is_never_cut_at_a_guess(tmp_path, picture):
    picture("Afzelia_bella_12_TS.png"), picture("Afzelia_africana_3_TS.png")
    with pytest.raises(WoodlibError, match="could be 'Afzelia' or 'Afzelia_bella'"):
        draft_manifest(tmp_path, "{species}_{tree}_{plane}", tmp_path / "manifest.csv")
    draft_manifest(tmp_path, "{genus}_{species}_{specimen}_{plane}.png", tmp_path / "manifest.csv")
    table = load_collection(tmp_path).table
    assert (table["species"] + table["tree"]).tolist() == ["Afzelia africana3", "Afzelia bella12"]


@pytest.mark.parametrize(
    "taxonomy", ["Genus;Family\nquercus;Fagaceae", "species,family\nQuercus_alba,Fagaceae"]
)
def test_ones_own_taxonomy(tmp_path, picture, taxonomy):
    picture("wood/Quercus robur/a.png")
    (tmp_path / "taxa.csv").write_text(taxonomy)
    out = tmp_path / "m.csv"
    draft_manifest(tmp_path / "wood", "{species}/{}", out, taxonomy=tmp_path / "taxa.csv")
    assert out.read_text().strip().endswith(",Fagaceae")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pattern": "{specis}/{}"}, "Did you mean 'species'"),
        ({"pattern": "{tree}/{}"}, "has no {species}"),
        ({"pattern": "{species/{}"}, "write each field"),
        ({"pattern": "{species}/{tree:d}"}, "write each field"),
        ({"pattern": PATTERN}, "Oak/a.png: it has 2 levels"),
        ({"um_per_px": 0}, "positive number"),
        ({"taxonomy": "gone.csv"}, "gone.csv: No such file"),
        ({"out": "m.xlsx"}, "ends in .csv"),
        ({"folder": "gone"}, "not a folder"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, picture, monkeypatch, changes, message):
    picture("Oak/a.png")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(WoodlibError, match=message):
        draft_manifest(**{"folder": ".", "pattern": "{species}/{}", "out": "m.csv"} | changes)
    assert [path.name for path in tmp_path.iterdir()] == ["Oak"]
