import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

from woodlib import Identifier, Parameters, WoodlibError, load_collection, read_image
from woodlib.cli import app
from woodlib.evaluation import evaluate
from woodlib.identifier import batch, page
from woodlib.images import rescale
from woodlib.simulate import simulate

HERE = Path(__file__).parent
SETTINGS = Parameters(n_jobs=1)


@pytest.fixture(scope="module")
def wood(tmp_path_factory):
    planes, folder = ("transverse", "tangential"), tmp_path_factory.mktemp("wood")
    shape = {"species": 3, "trees": 2, "samples": 3, "size": 96, "resolution": 4}
    return load_collection(simulate(folder, **shape, planes=planes, n_jobs=1), n_jobs=1)


@pytest.fixture(scope="module")
def model(wood, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.zip"
    Identifier.train(wood, parameters=SETTINGS).save(path)
    return path


@pytest.fixture(scope="module")
def identifier(model):
    return Identifier.load(model)


def write_page(identifier, answers, path):
    cases = [batch.Case(batch.Specimen("it", []), answer, []) for answer in answers]
    page.write_page(identifier, HERE / "format-1.zip", cases, path)


def transverse(wood, **columns):
    part = wood.subset(wood.table["plane"] == "transverse")
    return replace(part, table=part.table.assign(**columns))


def test_the_model_records_the_score_of_evaluate_and_finds_its_own_references(wood, identifier):
    assert identifier.score["accuracy"] == evaluate(wood, "combined", "trees", SETTINGS).accuracy
    for image in wood.table[::5].itertuples():
        answer = identifier.identify(image.path)
        assert answer.planes == [image.plane] and answer.references[0].path == image.name
        assert answer.references[0].distance < 1e-2
        assert answer.candidates[0].species == image.species and not answer.unfamiliar
        assert sum(one.probability for one in answer.candidates) == pytest.approx(1)


def test_coverage_is_claimed_only_where_trees_were_held_out(wood, identifier):
    [lone] = identifier.untested
    paths = wood.table.groupby(wood.table["species"] == lone)["path"].first()
    assert identifier.identify(paths[False]).coverage == 0.9
    assert identifier.identify(paths[True]).coverage is None

    part = transverse(wood)
    ids = part.table["tree"] + part.table["sample"]
    without = Identifier.train(transverse(wood, tree=np.nan, sample=ids), parameters=SETTINGS)
    answer = without.identify(paths[False])
    assert without.held_out == "samples" and answer.coverage is None
    assert "90%" not in answer.set_line and "calibrated on samples" in " ".join(answer.notes)


def test_one_image_a_species_is_calibrated_on_tiles(wood):
    part = transverse(wood)
    single = Identifier.train(part.subset(~part.table["species"].duplicated()), parameters=SETTINGS)
    assert single.held_out == "tiles" and single.identify(part.table["path"][0]).coverage is None


def test_a_plane_that_most_species_lack_still_gives_answers(wood):
    table = wood.table
    keep = (table["plane"] == "transverse") | (table["species"] == wood.species[0])
    patchy = Identifier.train(wood.subset(keep), parameters=SETTINGS)
    for plane, paths in table[keep].groupby("plane")["path"]:
        json.dumps(patchy.identify(paths.iloc[0], plane).as_json(), allow_nan=False)


def test_a_species_without_references_in_the_plane_is_never_ruled_out(wood):
    table, absent = wood.table, wood.species[0]
    hidden = (table["species"] == absent) & (table["plane"] == "transverse")
    patchy = Identifier.train(wood.subset(~hidden), parameters=SETTINGS)
    for path in table.loc[hidden, "path"]:
        answer = patchy.identify(path, "transverse", level=0.5)
        chances = {one.species: one.probability for one in answer.candidates}
        assert absent in answer.set and absent in answer.notes[-1]
        assert chances[absent] == pytest.approx(1 / 3) and sum(chances.values()) == pytest.approx(1)
        assert list(chances.values()) == sorted(chances.values(), reverse=True)
    both = table[table["species"] == absent].head(2)
    assert absent in patchy.identify(both["path"], both["plane"], level=0.5).set

    one_plane = Identifier.train(wood.subset(~hidden), parameters=SETTINGS.but(planes="transverse"))
    assert absent in one_plane.identify(path).notes[-1]


def test_a_query_is_cut_to_the_field_of_its_references(wood):
    first = wood.species[0]
    mixed = transverse(wood, um_per_px=lambda table: np.where(table["species"] == first, 2, 4))
    identifier = Identifier.train(mixed, parameters=SETTINGS)
    framed = read_image(mixed.table["path"].iloc[-1])
    whole = identifier.look(framed, um_per_px=4)[0]
    framed[:24] = framed[:24, ::-1].copy()  # outside the central 192 µm
    assert identifier.look(framed, um_per_px=4)[0].point == pytest.approx(whole.point)


def test_repeating_an_image_adds_no_evidence_and_a_higher_level_no_fewer_species(wood, identifier):
    seen = identifier.look(wood.table["path"][0])
    twice, five_times = (
        {one.species: one.probability for one in identifier.answer(seen * n).candidates}
        for n in (2, 5)
    )
    assert five_times == pytest.approx(twice)
    assert set(identifier.answer(seen, 0.5).set) < set(identifier.answer(seen, 0.99).set)


@pytest.mark.parametrize("pixels", [np.ones((96, 96)), np.random.default_rng(0).random((96, 96))])
def test_no_wood_is_flagged_and_reads_as_no_name(pixels, wood, identifier, tmp_path):
    answer = identifier.identify(pixels)
    assert answer.unfamiliar and answer.coverage is None and answer.genus is None
    assert answer.candidates[0].probability < 0.4 and len(answer.set) == 3
    assert "UNFAMILIAR" in answer.as_text() and "%" not in answer.as_text()
    write_page(identifier, [answer], tmp_path / "page.html")
    assert "<h2>UNFAMILIAR" in (tmp_path / "page.html").read_text("utf-8")


def test_a_query_is_brought_to_the_references_scale(wood, identifier):
    image = read_image(wood.table["path"][0])
    doubled = image.repeat(2, 0).repeat(2, 1)
    told, plain = identifier.look([doubled, image], um_per_px=[2, 4])
    assert told.distances[:2] == pytest.approx(plain.distances[:2], abs=1e-3)
    assert "--um-per-px" in " ".join(identifier.identify(doubled).notes)


def test_among_mixed_magnifications_the_querys_is_not_guessed(wood):
    mixed = transverse(wood, um_per_px=lambda table: np.where(table.index % 2, 4, 3))
    identifier, image = Identifier.train(mixed, parameters=SETTINGS), mixed.table.iloc[0]
    with pytest.raises(WoodlibError, match="--um-per-px"):
        identifier.identify(image["path"])
    told = identifier.identify(image["path"], um_per_px=3)
    assert told.references[0].path == image["name"] and not told.unfamiliar


def test_the_crop_and_the_reduction_of_large_images_apply_to_queries(wood, tmp_path):
    for image in transverse(wood).table[::3].itertuples():
        (tmp_path / image.species).mkdir(exist_ok=True)
        path = tmp_path / image.species / f"{image.Index}.png"
        cv2.imwrite(str(path), (rescale(read_image(image.path), 6) * 255).astype("u1"))
    identifier = Identifier.train(tmp_path, parameters=SETTINGS.but(crop="90,0,0,0"))
    assert identifier.views["transverse"].factor == pytest.approx(324 / 486)
    with_bar = read_image(path)
    with_bar[:90] = 0
    assert identifier.identify(with_bar).references[0].distance < 1e-2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"plane": "radial"}, "no radial plane"),
        ({"plane": ["transverse"] * 3}, "2 images and 3 values"),
        ({"um_per_px": 0}, "positive"),
        ({"um_per_px": 0.1}, "under 16 pixels"),
        ({"level": 90}, "such as 0.9"),
        ({"images": ["lost.png", "gone.png"]}, "(?s)lost.png.*gone.png"),
    ],
)
def test_bad_queries_are_refused(arguments, message, wood, identifier):
    with pytest.raises(WoodlibError, match=message):
        identifier.identify(**{"images": wood.table["path"][:2]} | arguments)


def test_damaged_and_newer_models_are_refused(model, tmp_path):
    whole, path = model.read_bytes(), tmp_path / "bad.zip"
    for content in (b"", whole[:-500], whole[:20_000] + b"flipped" + whole[20_007:]):
        path.write_bytes(content)
        with pytest.raises(WoodlibError, match="damaged"):
            Identifier.load(path)
    for change, message in (({"format": 99}, "Upgrade woodlib"), ({"species": ["a"]}, "damaged")):
        with zipfile.ZipFile(model) as good, zipfile.ZipFile(path, "w") as bad:
            bad.writestr("model.json", json.dumps(json.loads(good.read("model.json")) | change))
            for name in good.namelist()[1:]:
                bad.writestr(name, good.read(name))
        with pytest.raises(WoodlibError, match=message):
            Identifier.load(path)


def test_only_woodlibs_own_files_are_replaced(model, identifier, tmp_path):
    notes = tmp_path / "notes"
    notes.write_text("mine")
    for write in (identifier.save, lambda path: write_page(identifier, [], path)):
        for taken in (notes, tmp_path):
            with pytest.raises(WoodlibError):
                write(taken)
    assert notes.read_text() == "mine"
    for _ in range(2):
        identifier.save(tmp_path / "again.zip")
    assert (tmp_path / "again.zip").read_bytes() == model.read_bytes()


def test_names_stay_text_on_the_page(wood, identifier, tmp_path):
    odd = replace(
        identifier, species=["<script>a", "<script>b", "<script>c"], group_name="<script>"
    )
    write_page(
        odd, [odd.identify(wood.table["path"][0], claim="<script>d")], tmp_path / "page.html"
    )
    written = (tmp_path / "page.html").read_text("utf-8")
    assert "<script>" not in written and "&lt;script&gt;a" in written


def test_the_commands_train_and_identify_together(wood, tmp_path):
    run, model = CliRunner().invoke, str(tmp_path / "model")
    assert (
        "unseen trees"
        in run(app, ["train", str(wood.source), "--out", model, "--n-jobs", "1"]).stdout
    )
    paths = list(wood.table["path"][:2])
    for option, images in (([], [paths[:1], paths[1:]]), (["--together"], [paths])):
        answers = json.loads(run(app, ["identify", model, *paths, "--json", *option]).stdout)
        assert [answer["images"] for answer in answers] == images
        assert {"candidates", "set", "unfamiliar", "references"} < set(answers[0])


def test_a_stored_model_of_format_1_answers_as_it_did_and_needs_no_heavy_import():
    """If this fails after a change to the features, the format needs a new number."""
    script = (
        "import sys; from woodlib import Identifier; "
        "answer = Identifier.load(sys.argv[1]).identify(sys.argv[2]); "
        "print(answer.references[0].distance, answer.candidates[0].probability, "
        "len({'sklearn', 'pandas'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, HERE / "format-1.zip", HERE / "format-1.png"]
    distance, probability, heavy = map(float, subprocess.check_output(command).split())
    assert distance < 0.1 and heavy == 0  # the image is one of the model's references
    assert probability == pytest.approx(0.989, abs=0.01)


def test_a_model_of_format_1_says_what_it_cannot_do(tmp_path):
    old = Identifier.load(HERE / "format-1.zip")
    answer = old.identify(HERE / "format-1.png", claim=old.species[0])
    assert (answer.verdict.rank, answer.claim.result) == (None, "cannot tell")
    assert "format 1" in " ".join(answer.notes) and old.info()["format"] == 1
    write_page(old, [answer], tmp_path / "page.html")
    assert "texture alone" in (tmp_path / "page.html").read_text("utf-8")


def test_too_few_references_give_no_verdict(wood, identifier):
    answer = identifier.identify(wood.table["path"][0], claim=wood.table["species"][0])
    assert (answer.verdict.name, answer.claim.result) == (None, "cannot tell")
    assert "too few" in " ".join(answer.notes)


def test_a_querys_scale_bar_is_cut_and_its_stated_scale_is_used(wood, identifier, tmp_path):
    image = read_image(wood.table["path"][0])
    plain = identifier.look(image, "transverse")[0]
    framed = np.pad(image, ((0, 30), (0, 0)), constant_values=1)
    blind = {"transverse": replace(identifier.views["transverse"], margins=None)}
    cut, uncut = (
        one.look(framed, "transverse", 4)[0]
        for one in (identifier, replace(identifier, views=blind))
    )
    assert cut.distances[0].min() < uncut.distances[0].min() / 2

    doubled = (255 * image).round().astype("u1").repeat(2, 0).repeat(2, 1)
    tags = {"imagej": True, "resolution": (0.5, 0.5), "metadata": {"unit": "um"}}
    tifffile.imwrite(tmp_path / "fine.tif", doubled, **tags)
    [stated] = identifier.look(tmp_path / "fine.tif", "transverse")
    assert stated.distances[0] == pytest.approx(plain.distances[0], abs=1e-2)
    assert "states 2 µm/px" in " ".join(identifier.identify(tmp_path / "fine.tif", None, 4).notes)
