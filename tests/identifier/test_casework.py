import hashlib
import json
import shutil

import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

import woodlib
from woodlib import Identifier, Parameters, WoodlibError, load_collection, read_image
from woodlib.cli import app
from woodlib.simulate import simulate


@pytest.fixture(scope="module")
def wood(tmp_path_factory):
    shape = {"species": 8, "trees": 3, "samples": 2, "size": 200, "resolution": 7}
    alike = {"tree_variation": 0.3, "slide_variation": 0.3, "planes": "transverse"}
    return load_collection(
        simulate(tmp_path_factory.mktemp("wood"), **shape, **alike, n_jobs=1), n_jobs=1
    )


@pytest.fixture(scope="module")
def model(wood, tmp_path_factory):
    """Of the first two trees of each species."""
    path = tmp_path_factory.mktemp("model") / "model.zip"
    known = wood.subset(wood.table["tree"] != "t3")
    Identifier.train(known, parameters=Parameters(n_jobs=1)).save(path)
    return path


@pytest.fixture(scope="module")
def identifier(model):
    return Identifier.load(model)


@pytest.fixture(scope="module")
def unseen(wood):
    """The images of each species' third tree."""
    return wood.table[wood.table["tree"] == "t3"].groupby("species")["path"].agg(list)


def identify(*arguments):
    return CliRunner().invoke(app, ["identify", *map(str, arguments), "--n-jobs", "1"])


def test_new_trees_get_true_verdicts_and_their_claims_are_told_apart(identifier, unseen):
    named = refuted = 0
    for species, paths in unseen.items():
        seen = identifier.look(paths, n_jobs=1)
        answer = identifier.answer(seen, claim=species.upper().replace(" ", "_"))
        assert answer.claim.name == species and answer.claim.result != "inconsistent"
        if answer.verdict.rank in ("species", "genus"):
            assert (
                species.startswith(answer.verdict.name) and answer.verdict.name in answer.headline
            )
            assert identifier.answer(seen, claim=species.split()[0]).claim.result == "consistent"
            named += 1
        results = {g: identifier.answer(seen, claim=g).claim.result for g in identifier.genera}
        del results[species.split()[0]]
        assert "consistent" not in results.values()
        refuted += list(results.values()).count("inconsistent")
        assert identifier.answer(seen, claim=f"{species}a").claim.result == "cannot tell"
    assert named >= 4 and refuted >= 7


def test_images_of_two_woods_are_named_and_get_no_verdict(identifier, unseen):
    first, last = unseen.iloc[0], unseen.iloc[-1]
    assert not identifier.identify(first).disagreeing
    mixed = identifier.identify(first + last, claim=unseen.index[0])
    assert {one["image"] for one in mixed.disagreeing} in (set(first), set(last), set(first + last))
    assert (mixed.verdict.rank, mixed.claim.result) == (None, "cannot tell")


def test_a_wrong_scale_is_noticed_from_the_vessels(identifier, unseen):
    images = [read_image(paths[0]) for paths in unseen]
    true, wrong = ([identifier.identify(i, None, um) for i in images] for um in (7, 10.5))
    assert not any(answer.suggested_um_per_px for answer in true)
    noticed = [answer for answer in wrong if answer.suggested_um_per_px == pytest.approx(7)]
    assert len(noticed) >= 3 and not any(answer.verdict.rank for answer in noticed)
    assert "another scale" in noticed[0].as_text()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_manifest_gives_a_row_a_specimen_and_goes_on_past_a_bad_file(
    model, unseen, tmp_path, suffix
):
    (tmp_path / "torn.png").write_bytes(b"")
    a, b = unseen.iloc[0], unseen.iloc[-1]
    rows = [
        (b[0], "=B", "Fagus"),
        ("torn.png", "C", ""),
        (a[0], "A", ""),
        (b[1], "=B", ""),
        ("gone.png", "A", ""),
    ]
    manifest, out = tmp_path / "in.csv", tmp_path / f"out{suffix}"
    pd.DataFrame(rows, columns=["path", "Specimen", "Claim"]).to_csv(manifest, index=False)
    for _ in range(2):  # the second run replaces its own table
        done = identify(model, manifest, "--out", out, "--json")
        assert done.exit_code == 1 and "torn.png" in done.stderr
    first, torn, partly = json.loads(done.stdout)
    assert first.keys() == torn.keys() and len(first["images"]) == 2 and not first["errors"]
    assert first["claim"] == {"name": "Fagus", "result": "cannot tell"}
    assert torn["verdict"] == {"rank": None, "name": None} and partly["candidates"]
    table = pd.read_csv(out) if suffix == ".csv" else pd.read_excel(out)
    assert table["specimen"].str.lstrip("'").tolist() == ["=B", "C", "A"]
    assert "torn.png" in table["errors"][1] and "gone.png" in table["errors"][2]
    if suffix == ".xlsx":
        assert openpyxl.load_workbook(out).active["A2"].data_type == "s"
    before = manifest.read_bytes()
    assert isinstance(identify(model, manifest, "--out", manifest).exception, WoodlibError)
    assert manifest.read_bytes() == before


def test_a_folder_and_a_collections_own_manifest(model, wood, unseen, tmp_path):
    for name, path in zip(("10.jpg", "2.jpg"), unseen.iloc[0], strict=True):
        shutil.copy(path, tmp_path / name)
    answers = json.loads(identify(model, tmp_path, "--json").stdout)
    assert [one["images"] for one in answers] == [[str(tmp_path / n)] for n in ("2.jpg", "10.jpg")]

    both = wood.table[wood.table["path"].isin(unseen.iloc[0] + unseen.iloc[1])]
    both[["path", "species", "tree"]].to_csv(tmp_path / "manifest.csv", index=False)
    assert len(json.loads(identify(model, tmp_path, "--json").stdout)) == 2  # each has its own t3


def test_two_claims_for_one_specimen_are_refused(model, unseen, tmp_path):
    rows = {"path": unseen.iloc[0], "tree": "1", "claim": ["Fagus", "Quercus"]}
    pd.DataFrame(rows).to_csv(tmp_path / "in.csv", index=False)
    assert "several claims" in str(identify(model, tmp_path / "in.csv").exception)


def test_the_report_can_be_checked(model, identifier, unseen, tmp_path):
    path, claimed = unseen.iloc[0][0], unseen.index[-1]
    assert (
        identify(model, path, "--claim", claimed, "--page", tmp_path / "case.html").exit_code == 0
    )
    page = BeautifulSoup((tmp_path / "case.html").read_text("utf-8"), "html.parser")
    text = page.get_text(" ")
    assert text.index("simulated") < text.index(page.h2.get_text(" "))
    assert not any(word in text.lower().split() for word in ("set", "coverage", "strangeness"))
    for file in (model, type(model)(path)):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in text
    assert all(part in text for part in (woodlib.__version__, "a lead", *identifier.species))
    assert claimed in page.select("table.wide tr")[0].text and len(page.select("img")) >= 7
    diameter = woodlib.measure(read_image(path), 7).vessel_diameter
    assert float(page.select_one("table.wide b").text) == pytest.approx(diameter, rel=0.05)


def test_info_and_version(model, identifier):
    run = CliRunner().invoke
    facts = json.loads(run(app, ["info", str(model), "--json"]).stdout)
    assert (facts["format"], facts["method"], facts["made"]["images"]) == (2, "combined", 30)
    assert [one["trees"] for one in facts["species"]].count(2) == 7
    text = run(app, ["info", str(model)]).stdout
    assert facts["made"]["date"] in text and f"{identifier.score['accuracy']:.3f}" in text
    assert run(app, ["--version"]).stdout.split() == ["woodlib", woodlib.__version__]
