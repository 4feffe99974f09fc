import csv
import io
import random
import unicodedata

import openpyxl
import pytest

from woodlib.collection import check_collection, load_collection
from woodlib.errors import WoodlibError

HEADINGS = [
    ["path", "File", "file name", "IMAGE"],
    ["species", "Species ", "Scientific name"],
    ["tree", "specimen", "Tree ID"],
    ["plane", "Section", "PLANE"],
    ["family", "Family"],
    ["um_per_px", "µm/px", "Pixel size (µm)"],
    ["notes"],
]
SPELT = {"transverse": ["TS", "cross", "Transverse section"], "radial": ["RLS", "Radial", "r"]}
TRUTH = [
    [f"{species}/Ipê {at}{plane[0]}.png", species, tree, plane, family, 2.94, 'split; "old", 1\n2']
    for species, family in [("Afzelia africana", "Fabaceae"), ("Khaya anthotheca", "Meliaceae")]
    for at, tree in enumerate(["007", "7", "=1", "NA 2"])
    for plane in SPELT
]
COLUMNS = ["name", "species", "tree", "plane", "family", "um_per_px", "notes"]


def as_typed(row, pick):
    path, species, tree, plane, family, _, notes = row
    return [
        pick([path, path.replace("/", "\\"), f"./{path}", path.upper(), f" {path} "]).replace(
            "ê", pick(["ê", unicodedata.normalize("NFD", "ê")])
        ),
        pick([species, species.lower(), species.upper(), species.replace(" ", pick("_\xa0"))]),
        pick([tree, f"{tree} "]),
        pick(SPELT[plane]),
        pick([family, family, family, f" {family}"]),
        pick(["2.94", "2,94", "2.94 µm", "2.940"]),
        notes,
    ]


@pytest.mark.parametrize("seed", range(40))
def test_any_way_of_typing_and_saving_gives_the_same_table(tmp_path, picture, seed):
    chance = random.Random(seed)
    pick = chance.choice
    for row in TRUTH:
        picture(row[0])
    body = [as_typed(row, pick) for row in chance.sample(TRUTH, len(TRUTH))]
    order = chance.sample(range(len(HEADINGS)), len(HEADINGS))
    rows = [[row[at] for at in order] for row in [list(map(pick, HEADINGS)), *body]]
    for _ in range(3):
        rows.insert(chance.randrange(len(rows) + 1), pick([[], [""] * 9, [" "]]))
    rows = pick([[], [["Species, by file; 2019"]], [["Species"], []]]) + rows
    margin = pick([[], [""]])
    rows = [margin + row for row in rows]
    path = tmp_path / pick(["m.csv", "m.CSV", "m.tsv", "m.xlsx"])
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append([f"'{cell}" if cell[:1] == "=" else cell for cell in row])
        workbook.save(path)
    else:
        text = io.StringIO()
        dialect = {"delimiter": pick(",;\t"), "lineterminator": pick(["\n", "\r\n", "\r"])}
        csv.writer(text, quoting=csv.QUOTE_ALL if seed % 2 else 0, **dialect).writerows(rows)
        path.write_bytes(text.getvalue().encode(pick(["utf-8", "utf-8-sig", "utf-16"])))
    assert load_collection(path, n_jobs=1).table[COLUMNS].to_numpy().tolist() == TRUTH


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_manifest_loses_no_row_in_silence(manifest, seed):
    lines = [f"{at}.png,{['Oak', 'Elm'][at % 2]},t{at},note" for at in range(6)]
    path = manifest("path,species,tree,notes", *lines)
    clean, chance = path.read_bytes(), random.Random(seed)
    for _ in range(15):
        at = chance.randrange(len(clean))
        path.write_bytes(clean[:at] + bytes([chance.choice(b'",;\n\0\xe9')]) + clean[at:])
        report = check_collection(path, n_jobs=1)
        assert not report.ok or len(report.collection) == 6
        assert report.as_text()


def test_windows_encoding_is_read_and_said(tmp_path, picture):
    picture("Ipê.png"), picture("b.png")
    (tmp_path / "m.csv").write_bytes("path;species\nIpê.png;Ipê\nb.png;Jatobá".encode("cp1252"))
    collection = load_collection(tmp_path / "m.csv")
    assert collection.species == ["Ipê", "Jatobá"]
    assert "cp1252" in collection.problems[0].message


def test_a_workbook_reads_as_it_looks(tmp_path, picture):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "Read me"
    sheet = workbook.create_sheet("Images")
    for row in [["file", "species", "tree"], ["a", "Oak", 7], ["b", None, 7.0], ["c", "Elm", 1]]:
        sheet.append(row)
        picture(row[0])
    sheet.merge_cells("B2:B3")
    sheet["C2"].number_format = "000"
    workbook.save(tmp_path / "manifest.xlsx")
    table = load_collection(tmp_path).table
    assert (table["species"] + " " + table["tree"]).tolist() == ["Elm 1", "Oak 007", "Oak 7"]
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "manifest.xlsx")
    with pytest.raises(WoodlibError, match="Sheets 'Images', 'Images Copy'"):
        load_collection(tmp_path)


def test_full_windows_paths_are_found_beside_the_manifest(manifest, picture):
    picture("Oak/a.tif"), picture("a.tif")
    collection = load_collection(manifest("path,species", r"D:\scans\Oak\a.tif,Oak", "b.png,Elm"))
    assert collection.table["name"].tolist() == ["b.png", "Oak/a.tif"]
    assert "Windows" in collection.problems[0].message


def test_a_path_that_fits_two_files_is_not_guessed(manifest, picture):
    if picture("a.tif").samefile(picture("A.tif")):
        pytest.skip("this disk ignores case")
    with pytest.raises(WoodlibError, match="a.TIF: There is no such file"):
        load_collection(manifest("path,species", "a.TIF,Oak", "b.png,Elm"))


def test_other_columns_are_kept_even_under_our_names(manifest):
    lines = [
        "path,species,height,tree,specimen,simulated",
        "a.png,A,30 m,1,x,",
        "b.png,B,,1,y,TRUE",
    ]
    collection = load_collection(manifest(*lines))
    first = collection.table.iloc[0]
    assert first[["height", "height (manifest)", "specimen"]].tolist() == [12, "30 m", "x"]
    assert collection.simulated


def test_a_misspelt_heading_is_pointed_out(manifest):
    collection = load_collection(manifest("path,species,trees", "a.png,A,1", "b.png,B,1"))
    assert not collection.has_trees
    assert "call it 'tree'" in collection.problems[0].message


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["path,wood", "a.png,Oak"], "no column 'species'. Its headings are: 'path', 'wood'"),
        (["path,species"], "no rows"),
        ([""], "no column 'path' or 'species'"),
        (["file,photo,species", "a.png,b,Oak"], "'file' and 'photo' could each be the path"),
        (["path,species,um_per_px", "a.png,Oak,2,94"], "Row 2 has more cells"),
        (["path,species", "a.png,Oak", ",Elm", "b.png,Elm"], "Row 3 has no path"),
        (["path,species", "a.png,Oak", "b.png,"], r"no species for b.png \(row 3\)"),
        (["path,species,notes", 'a.png,Oak,"old', "b.png,Elm,"], "Row 2 opens a quote"),
    ],
)
def test_an_ambiguous_manifest_is_refused(manifest, lines, message):
    with pytest.raises(WoodlibError, match=message):
        load_collection(manifest(*lines))
