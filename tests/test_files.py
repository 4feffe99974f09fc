import pandas as pd
import pytest

from woodlib import WoodlibError
from woodlib.files import from_spreadsheet_text, publishing, write_csv


def publish(out, files):
    with publishing(out, ["site", "scores.csv"]) as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name[0] != ".")
    return {path.relative_to(out).as_posix(): path.read_text() for path in files}


def test_only_woodlibs_own_files_are_replaced(tmp_path):
    publish(tmp_path, {"site/a": "1", "site/stale": "1", "scores.csv": "1"})
    for name in ("notes", "site/mine", "scores.csv"):
        (tmp_path / name).write_text("mine")
    publish(tmp_path, {"site/a": "2", "scores.csv": "2"})
    found = contents(tmp_path)
    [edited] = [name for name in found if name.startswith("scores.yours-")]
    assert found == {"site/a": "2", "scores.csv": "2"} | dict.fromkeys(
        ["notes", "site/mine", edited], "mine"
    )


def test_a_strangers_file_of_the_same_name_is_refused(tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(WoodlibError, match="did not write"):
        publish(tmp_path, {"scores.csv": "1"})
    assert contents(tmp_path) == {"scores.csv": "mine"}


def test_a_failure_leaves_the_last_good_result(tmp_path):
    publish(tmp_path, {"site/a": "1"})
    with pytest.raises(TypeError):
        publish(tmp_path, {"site/a": "2", "site/b": None})
    assert contents(tmp_path) == {"site/a": "1"}


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", "@sum", "-x", "'=quoted", "plain"]
    write_csv(pd.DataFrame({"=name": names, "score": -1.5}), tmp_path / "t.csv")
    back = pd.read_csv(tmp_path / "t.csv")
    assert back["'=name"].tolist() == ["'=1+1", "'@sum", "'-x", "''=quoted", "plain"]
    assert back["'=name"].map(from_spreadsheet_text).tolist() == names
    assert (back["score"] == -1.5).all()


@pytest.mark.parametrize("damage", [b"", b"\0" * 20, b"7"])
def test_a_damaged_ledger_stops_nothing_and_loses_nothing(tmp_path, damage):
    publish(tmp_path, {"scores.csv": "1"})
    (tmp_path / ".woodlib-files.json").write_bytes(damage)
    publish(tmp_path, {"scores.csv": "2"})
    found = contents(tmp_path)
    assert found.pop("scores.csv") == "2" and list(found.values()) == ["1"]
