import json
import os
import shutil
import subprocess
import sys

import cv2
import pandas as pd
import pytest

from woodlib.cli import app, main

QUICK = ["--forest-size", "20", "--n-jobs", "1"]
COMMANDS = [command.callback.__name__ for command in app.registered_commands]


@pytest.fixture
def woodlib(monkeypatch, capsys):
    """Runs the command. Any exception but an exit, which would be a traceback, fails the test."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["woodlib", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, capsys.readouterr().out

    return run


@pytest.fixture
def changed(wood, tmp_path):
    def write(change):
        folder = shutil.copytree(wood, tmp_path / "wood")
        manifest = pd.read_csv(folder / "manifest.csv", dtype=str)
        change(manifest).to_csv(folder / "manifest.csv", index=False)
        return folder

    return write


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(woodlib, command):
    assert f"Example: woodlib {command}" in woodlib(command, "--help")[1]


def test_help_loads_nothing_heavy():
    script = "import sys, woodlib.cli; print({'numpy', 'pandas', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"


def test_evaluate_gives_both_scores_on_the_same_rows(woodlib, wood, tmp_path):
    code, out = woodlib("evaluate", wood, "--method", "mvrf", "--json", "--out", tmp_path, *QUICK)
    trees, samples = json.loads(out)
    assert (code, trees["split"], samples["split"]) == (0, "trees", "samples")
    assert trees["n"] == samples["n"] == 18
    assert trees["untested_species"] == samples["untested_species"] != []
    assert trees["interval"][0] <= trees["accuracy"] <= trees["interval"][1]
    saved = pd.read_csv(tmp_path / "predictions.csv").query("split == 'trees'")
    assert (saved["species"] == saved["predicted"]).mean() == trees["accuracy"]
    assert pd.read_csv(tmp_path / "species.csv")["n"].tolist().count(0) == 2


def test_an_unchanged_evaluate_loads_no_model_and_a_changed_one_is_scored_again(changed):
    folder = changed(lambda manifest: manifest)

    def run(*options):
        command = ["-X", "importtime", "-m", "woodlib", "evaluate", folder, "--method", "lpq-rf"]
        done = subprocess.run([sys.executable, *command, *QUICK, *options], capture_output=True)
        return done.stdout, b"sklearn" in done.stderr

    (first, loaded), again = run(), run()
    assert b"lpq-rf" in first and loaded and again == (first, False)
    assert run("--split", "trees")[0] != first
    picture = next(folder.rglob("*transverse.jpg"))
    cv2.imwrite(str(picture), cv2.imread(str(picture)).swapaxes(0, 1))
    assert run()[1]


def without_trees(manifest):
    return manifest.assign(sample=manifest["tree"] + manifest["sample"]).drop(columns="tree")


def test_a_default_split_is_skipped_with_a_note(woodlib, changed):
    code, out = woodlib("evaluate", changed(without_trees), "--method", "lpq-rf", *QUICK)
    assert code == 0
    assert all(words in out for words in ("Skipped the trees split", "optimistic", "simulated"))


@pytest.mark.parametrize(
    ("change", "arguments", "cause"),
    [
        (lambda m: m.replace(m["path"][0], "gone.jpg"), [], "gone.jpg"),
        (lambda m: m.drop(columns="species"), [], "species"),
        (lambda m: m[m["species"] == m["species"][0]], [], "one species"),
        (lambda m: m[m["plane"] == "transverse"], ["--method", "mvrf"], "two or more planes"),
        (without_trees, ["--split", "trees"], "no tree ids"),
        (lambda m: m, ["--method", "lpq"], "Did you mean 'lpq-rf'"),
        (lambda m: m, ["--split", "tree"], "Did you mean 'trees'"),
        (lambda m: m, ["--lpq-window", "4"], "odd"),
    ],
)
def test_bad_input_gets_one_message(woodlib, changed, change, arguments, cause):
    message, out = woodlib("evaluate", changed(change), "--method", "lpq-rf", *arguments, *QUICK)
    assert cause in message
    assert not out


def test_an_image_smaller_than_the_window_is_named(woodlib, changed):
    folder = changed(lambda manifest: manifest)
    image = next(folder.rglob("*transverse.jpg"))
    cv2.imwrite(str(image), cv2.imread(str(image))[:20, :20])
    message, _ = woodlib("evaluate", folder, "--method", "lpq-rf", "--lpq-window", 21, *QUICK)
    assert f"{image.name}: smaller" in message


def test_a_misspelt_setting_is_refused(woodlib, wood, tmp_path):
    message, _ = woodlib("book", wood, "--set", "forrest_size=3", "--out", tmp_path / "site")
    assert "Did you mean 'forest_size'" in message
    assert not (tmp_path / "site").exists()


def test_check_exits_with_1_only_for_an_error(woodlib, wood, changed):
    code, out = woodlib("check", wood, "--json")
    counts = [json.loads(out)[key] for key in ("images", "samples", "trees", "species")]
    assert (code, counts) == (0, [60, 20, 10, 4])
    code, out = woodlib("check", changed(lambda m: m.replace(m["path"][0], "gone.jpg")), "--json")
    assert (code, json.loads(out)["problems"][0]["severity"]) == (1, "error")


def test_a_name_outside_the_code_page_of_stdout_is_printed_whole(changed):
    folder = changed(lambda rows: rows.replace({"species": {rows["species"][0]: "Cà ổi"}}))
    command = [sys.executable, "-m", "woodlib", "check", folder]
    said = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert "Cà ổi" in said.decode("utf-8")


def test_running_out_of_memory_is_one_message(woodlib, monkeypatch):
    monkeypatch.setattr("woodlib.cli.app", lambda **_: bytearray(2**60))
    assert woodlib("check")[0].startswith("Error: There is not enough memory.")
