import shutil
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

from woodlib import Parameters, WoodlibError, load_collection
from woodlib.errors import Unsupported
from woodlib.evaluation import (
    bootstrap_interval,
    differences,
    evaluate,
    predict,
    same_rows,
    supported_splits,
    usual_splits,
)
from woodlib.features.extraction import Extractor
from woodlib.features.table import feature_table
from woodlib.imagefile import ImageSource
from woodlib.methods import IDENTIFYING, METHODS

QUICK = Parameters(forest_size=30, codebook_size=20, n_jobs=1)
PAPERS_METHODS = [name for name in METHODS if name not in ("anatomy", *IDENTIFYING)]


@pytest.fixture(scope="module")
def collection(wood):
    return load_collection(wood)


@pytest.fixture
def copy(wood, tmp_path):
    """A collection that a test may change, and its manifest."""
    folder = shutil.copytree(wood, tmp_path / "wood")
    return folder, pd.read_csv(folder / "manifest.csv", dtype=str)


def reload(folder, manifest):
    manifest.to_csv(folder / "manifest.csv", index=False)
    return load_collection(folder)


@pytest.mark.parametrize("method", PAPERS_METHODS)
def test_each_method_beats_chance(collection, method):
    scores = evaluate(collection, method, "tiles", QUICK).scores()
    assert scores["n"] == 4 * 20
    assert scores["accuracy"] > 0.45


@pytest.mark.parametrize(("split", "unit"), [("trees", ["tree"]), ("samples", ["tree", "sample"])])
def test_a_unit_is_tested_in_one_fold_with_all_its_tiles(collection, split, unit):
    said = evaluate(collection, "mvrf", split, QUICK.but(augment="quarters"))
    assert (said.table.groupby(["species", *unit])["fold"].nunique() == 1).all()
    assert len(said.untested_species) == (split == "trees")


def test_scores_are_scikit_learns(collection):
    said = evaluate(collection, "lpq-rf", "tiles", QUICK.but(augment="ogrn", forest_size=201))
    true, predicted, scores = said.table["species"], said.table["predicted"], said.scores()
    assert scores["accuracy"] == metrics.accuracy_score(true, predicted) < 1
    balanced = metrics.balanced_accuracy_score(true, predicted)
    assert scores["balanced_accuracy"] == pytest.approx(balanced)
    top3 = metrics.top_k_accuracy_score(true, said.probabilities, k=3)
    assert scores["top3"] == pytest.approx(top3, abs=0.013)  # ties are broken differently
    assert (said.confusion().to_numpy() == metrics.confusion_matrix(true, predicted)).all()
    genus = np.mean(true.str.split().str[0] == predicted.str.split().str[0])
    assert scores["genus_accuracy"] == genus


def test_a_species_without_probability_is_not_among_the_top_three(collection):
    features = METHODS["lpq-rf"].features(collection, QUICK)
    scores = predict(features, KNeighborsClassifier(1), "trees", QUICK).scores()
    assert scores["top3"] == scores["accuracy"] < 1
    # The first of four equal species is named, and the other three share two places.
    said = predict(features, DummyClassifier(strategy="uniform", random_state=0), "trees", QUICK)
    assert said.top(3) == pytest.approx(said.accuracy + (1 - said.accuracy) * 2 / 3)


def test_the_interval_covers_the_truth_when_trees_differ():
    rng, trees = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    runs = [rng.random(400) < rng.beta(0.5, 0.5, 40)[trees] for _ in range(60)]
    covered = [low < 0.5 < high for low, high in (bootstrap_interval(run, trees) for run in runs)]
    assert np.mean(covered) > 0.85


def test_side_by_side_scores_share_their_rows(collection):
    both = [evaluate(collection, "lpq-rf", split, QUICK) for split in ("trees", "samples")]
    trees, samples = same_rows(both)
    assert len(both[1].table) == 20
    assert trees.table.index.tolist() == samples.table.index.tolist()
    assert both[0].untested_species[0] in samples.notes[-1]


def test_a_difference_is_paired_by_sample_wherever_its_row_stands(collection):
    said = evaluate(collection, "lpq-rf", "trees", QUICK)
    right, wrong = (
        replace(said, table=said.table.assign(predicted=p)) for p in (said.table["species"], "none")
    )
    reordered = replace(said, table=said.table[::-1].reset_index(drop=True))
    table = differences({"same": (said, reordered), "apart": (wrong, right)})
    assert table.to_numpy().tolist() == [[0, (0, 0), "cannot tell"], [-100, (-100, -100), "yes"]]


def test_which_splits_a_collection_supports(collection):
    table = collection.table
    nameless = replace(collection, table=table.assign(tree=None, sample=table["name"]))
    single = collection.subset(~table["species"].duplicated())
    assert [supported_splits(one, QUICK) for one in (collection, nameless, single)] == [
        ["trees", "samples", "tiles"],
        ["samples", "tiles"],
        ["tiles"],
    ]
    assert [usual_splits(one, QUICK) for one in (collection, nameless, single)] == [
        ["samples", "trees"],
        ["samples"],
        ["tiles"],
    ]
    with pytest.raises(Unsupported, match="no tree ids"):
        usual_splits(nameless, QUICK.but(split="trees"))


def test_lda_on_one_row_a_species_names_the_cause(collection):
    two_each = collection.subset(collection.table.groupby(["species", "plane"]).cumcount() < 2)
    with pytest.raises(Unsupported, match="only one row of each"):
        evaluate(two_each, "sift-lda", "samples", QUICK.but(folds=2))


def test_a_sample_without_a_plane_is_counted_and_named(copy):
    folder, manifest = copy
    lost = manifest[manifest["plane"] == "radial"].iloc[0]
    collection = reload(folder, manifest.drop(lost.name))
    said = evaluate(collection, "mvrf", "samples", QUICK)
    assert len(said.table) == 19
    assert f"1 of 20 samples ({lost.species} {lost.tree} {lost['sample']})" in said.notes[0]
    assert len(evaluate(collection, "lpq-rf", "samples", QUICK).table) == 20


def test_an_image_without_keypoints_is_scored_and_named(copy):
    folder, manifest = copy
    name = manifest.loc[manifest["plane"] == "transverse", "path"].iloc[0]
    cv2.imwrite(str(folder / name), np.tile(np.arange(160, dtype="u1"), (160, 1)))
    for method in ("sift-lda", "bof-svm"):
        said = evaluate(load_collection(folder), method, "samples", QUICK)
        assert len(said.table) == 20
        assert "No keypoints" in said.notes[0] and name in said.notes[0]


def test_tree_ids_on_some_rows_refuse_only_the_trees_split(copy):
    folder, manifest = copy
    manifest["sample"] = manifest["tree"] + manifest["sample"]
    manifest.loc[manifest["species"] == manifest["species"][0], "tree"] = None
    collection = reload(folder, manifest)
    with pytest.raises(Unsupported, match=f"missing in {manifest['species'][0]}"):
        evaluate(collection, "lpq-rf", "trees", QUICK)
    assert "optimistic" in evaluate(collection, "lpq-rf", "samples", QUICK).notes[-1]


def test_only_an_edited_image_is_read_again_and_nothing_is_stale(copy, monkeypatch):
    folder, manifest = copy
    features = METHODS["lpq-rf"].features
    before = features(load_collection(folder), QUICK)
    edited = folder / before.rows["transverse"][3]
    cv2.imwrite(str(edited), cv2.imread(str(edited))[::-1])
    collection, reads, read = load_collection(folder), [], ImageSource.levels
    monkeypatch.setattr(ImageSource, "levels", lambda self: reads.append(self.path) or read(self))
    after = features(collection, QUICK)
    assert reads == [str(edited)]
    assert np.flatnonzero((before.X != after.X).any(axis=1)).tolist() == [3]


def test_an_image_edited_after_loading_leaves_nothing_under_its_old_digest(copy):
    folder, manifest = copy
    collection, path = load_collection(folder), str(folder / manifest["path"][0])
    cv2.imwrite(path, cv2.imread(path)[::-1])
    with pytest.raises(WoodlibError, match="has changed since"):
        METHODS["lpq-rf"].features(collection, QUICK.but(lpq_window=9))


def test_running_out_of_memory_names_the_image(collection):
    greedy = Extractor("Greedy", lambda image: np.empty(2**60, "u1"))
    with pytest.raises(WoodlibError, match="transverse.jpg: There is not enough memory"):
        feature_table(collection, greedy, QUICK, ["transverse"])


def test_renamed_species_are_not_answered_from_the_cache(copy, collection):
    assert evaluate(collection, "lpq-rf", "tiles", QUICK).accuracy > 0.45
    folder, manifest = copy
    manifest["species"] = "New " + manifest["species"].str.split().str[1]
    renamed = reload(folder, manifest.drop(columns=["genus", "family"]))
    said = evaluate(renamed, "lpq-rf", "tiles", QUICK)
    assert set(said.table["predicted"]) <= set(renamed.species)
    assert said.scores()["family_accuracy"] is said.scores()["h_loss"] is None


@pytest.mark.parametrize("method", ["mvrf", "bof-svm"])
def test_any_number_of_workers_gives_the_same_result(collection, tmp_path, monkeypatch, method):
    results = []
    for n_jobs in (1, 2):
        monkeypatch.setenv("WOODLIB_CACHE", str(tmp_path / str(n_jobs)))
        results.append(evaluate(collection, method, "trees", QUICK.but(n_jobs=n_jobs)))
    assert results[0].probabilities.equals(results[1].probabilities)


@pytest.mark.parametrize(("method", "expected"), [("lpq-rf", 0.83), ("bof-svm", 0.90)])
def test_real_photographs_score_as_measured_independently(shared, method, expected):
    collection = load_collection(shared / "data/end-grain/reference")
    # The independent figures let overlapping fields fall on both sides of a split.
    parted = replace(collection, table=collection.table.assign(piece=collection.table["sample"]))
    leaky, honest = (evaluate(each, method, "samples").accuracy for each in (parted, collection))
    assert leaky == pytest.approx(expected, abs=0.04) and honest < leaky - 0.03
