import json

import numpy as np
import pandas as pd
import pytest

from woodlib import Parameters, WoodlibError, features_from_frame, load_collection
from woodlib.comparison import compare
from woodlib.evaluation import evaluate, predict
from woodlib.export import export_features
from woodlib.methods import METHODS
from woodlib.own_features import read_features, shrunken_lda

ONE = Parameters(n_jobs=1)


@pytest.fixture
def frame(blobs):
    X, y, tree = blobs(rows=2, width=3)
    table = pd.DataFrame(X.round(2), columns=["vessel number", "vulnerability index", "length"])
    table["length"] = (1500 + 100 * table["length"]).round()
    table.loc[3, "length"] = np.nan
    return table.assign(species=[f"Acer {'abcd'[n]}" for n in y], tree=tree % 4)


def test_an_anatomists_table_names_unseen_trees(shared):
    scores = compare(ONE, features=shared / "data/dalbergia/features.csv").scores[0]
    assert (scores["split"], scores["n"]) == ("trees", 93) and scores["accuracy"] >= 0.85


@pytest.mark.parametrize(
    "save",
    [
        lambda table, path: table.to_csv(path, index=False),
        lambda table, path: table.to_csv(path, na_rep="NA"),
        lambda table, path: table.to_csv(path, sep=";", decimal=",", index=False, na_rep="?"),
        lambda table, path: table.assign(
            length=table["length"].map("{:,.0f}".format, na_action="ignore")
        ).to_csv(path, index=False),
    ],
)
def test_a_saved_table_gives_the_numbers_of_its_frame(frame, tmp_path, save):
    save(frame, tmp_path / "table.csv")
    table = read_features(tmp_path / "table.csv")
    np.testing.assert_array_equal(table.X, frame.iloc[:, :3])
    pd.testing.assert_frame_equal(
        table.rows.iloc[:, :6], features_from_frame(frame).rows.iloc[:, :6]
    )


def test_ids_labels_and_text_are_named_and_never_scored(frame):
    rng, species = np.random.default_rng(0), pd.factorize(frame["species"])[0]
    extras = {
        "Xylarium no.": rng.integers(9000, size=32),
        "slide_id": rng.integers(9000, size=32),
        "a": 7 * np.arange(32),
        "b": rng.permutation(32),
        "c": 10 * species,
        "d": 100 * species + frame["tree"],
        "remarks": "cracked",
    }
    table = features_from_frame(frame.assign(**extras))
    np.testing.assert_array_equal(table.X, frame.iloc[:, :3])
    assert all(f" {name}" in " ".join(table.notes[1:]) for name in extras)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["120-150", "90", "80", "70"], "Row 1 has '120-150' in the column 'µm'"),
        (["1,250", "900", "800", "700"], "Row 1 has '1,250'"),
        ([1, np.inf, 3, 4], "Row 2 has 'inf'"),
        ([1, 2, None, 4], "Row 3 has no number"),
        (list("wxyz"), "no column of features"),
    ],
)
def test_what_is_not_clearly_a_number_is_refused(cells, cause):
    with pytest.raises(WoodlibError, match=cause):
        features_from_frame(pd.DataFrame({"species": list("aabb"), "µm": cells}))


def test_a_test_row_has_no_say_in_how_a_gap_is_filled(frame):
    def said(table):
        fold = (np.arange(6, 32), np.arange(6))
        return predict(features_from_frame(table), shrunken_lda(), "trees", ONE, folds=[fold])

    frame.loc[[1, 9], "vessel number"] = np.nan
    before = said(frame).probabilities
    frame.loc[0, "vessel number"] = 1e6
    pd.testing.assert_frame_equal(said(frame).probabilities.iloc[1:], before.iloc[1:])


def test_a_table_joins_on_path_and_says_what_is_left_out(wood):
    collection = load_collection(wood)
    images = collection.table.assign(x=np.random.default_rng(0).normal(size=len(collection)))
    typed = images.assign(path=images["name"].str.replace("/", "\\"))[["path", "x"]]
    typed.loc[0, "path"] = "absent.png"
    table = features_from_frame(typed.iloc[::-1], collection)
    expected = table.rows[list(table.planes)].map(images.set_index("name")["x"].get)
    np.testing.assert_array_equal(table.X, expected.astype(float))
    assert table.X.shape == (len(images) // 3, 3) and np.isnan(table.X).sum() == 1
    assert "absent.png" in table.notes[0] and images["name"][0] in table.notes[1]
    with pytest.raises(WoodlibError, match="repeats the path"):
        features_from_frame(pd.concat([typed, typed.tail(1)]), collection)


def test_written_features_have_the_folds_of_evaluate_and_can_be_read_back(wood, tmp_path):
    settings, collection = ONE.but(data=wood, out=tmp_path / "lpq.csv"), load_collection(wood)
    for _ in range(2):
        export_features("lpq-rf", settings)
    folds = pd.read_csv(settings.out)["fold"].dropna()
    assert folds.to_dict() == evaluate(collection, "lpq-rf", "trees", ONE).table["fold"].to_dict()
    X = METHODS["lpq-rf"].features(collection, ONE).X
    for table in (read_features(settings.out), read_features(settings.out, collection)):
        np.testing.assert_allclose(table.X, X, rtol=1e-6)
    assert compare(ONE, features=settings.out).simulated


def test_learned_features_and_a_foreign_file_are_refused(wood, tmp_path):
    settings = ONE.but(data=wood, out=tmp_path / "mine.csv")
    with pytest.raises(WoodlibError, match="learned inside each training fold"):
        export_features("bof-svm", settings)
    settings.out.write_text("mine")
    with pytest.raises(WoodlibError, match="did not write"):
        export_features("lpq-rf", settings)
    assert settings.out.read_text() == "mine"


def test_each_method_is_set_against_the_first(wood, tmp_path):
    compare(ONE.but(data=wood, out=tmp_path, forest_size=20), ["lpq-rf", "lpq-concat"], ["trees"])
    first, second = json.loads((tmp_path / "scores.json").read_text())
    low, high = second["difference_interval"]
    assert first["difference"] is None and first["accuracy"] != second["accuracy"]
    assert second["difference"] == pytest.approx(second["accuracy"] - first["accuracy"])
    assert -1 <= low < second["difference"] < high <= 1


def test_labels_may_follow_hundreds_of_features(blobs, tmp_path):
    X, y, tree = blobs(rows=1, width=768)
    pd.DataFrame(X).assign(species=y, tree=tree).to_csv(tmp_path / "wide.csv", index=False)
    assert read_features(tmp_path / "wide.csv").X.shape == X.shape
