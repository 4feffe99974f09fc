"""What a page saves for a paper."""

import matplotlib
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier

from woodlib.book.chapter import open_chapter
from woodlib.book.methods_paragraph import REFERENCES, methods_paragraph, record_methods
from woodlib.book.results import say_splits
from woodlib.collection.taxonomy import congo_table, with_paper_families
from woodlib.evaluation import predict
from woodlib.features.papers import lpq_features
from woodlib.models.forest import VoteForest
from woodlib.site.sources import find_sources


@pytest.fixture
def page(awkward, tmp_path):
    with matplotlib.rc_context():
        yield open_chapter("04_x", {"data": awkward, "out": tmp_path, "lpq_window": 5, "n_jobs": 1})


@pytest.mark.parametrize(
    ("options", "footer"),
    [
        ({}, ["tiles split (optimistic)"]),
        ({"split": "trees"}, ["trees split (unseen trees)"]),
        ({"split": ()}, []),
        ({"stamp": True}, ["Simulated wood"]),
    ],
)
def test_a_figure_names_its_split_and_has_a_pdf_with_live_text(page, tmp_path, options, footer):
    say_splits(page, ["tiles"], ["radial"], "quarters")
    figure = Figure(figsize=(2, 1))
    figure.subplots()
    page.figure(figure, "a", "A.", **options)
    assert [text.get_text() for text in figure.texts] == footer
    pdf = (tmp_path / "figures/04_x/a.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/ToUnicode" in pdf and b"/Type3" not in pdf


def test_a_table_names_its_split_once(page, tmp_path):
    say_splits(page, ["tiles"], ["radial"], "quarters")
    page.table(pd.DataFrame({"n": [1]}), "plain", "A.")
    page.table(pd.DataFrame({"split": ["trees"]}), "own", "A.")
    saved = [(tmp_path / f"tables/04_x/{name}.csv").read_text() for name in ("plain", "own")]
    assert saved == ["n,our split\n1,tiles\n", "split\ntrees\n"]


@pytest.mark.parametrize(
    ("model", "words"),
    [(VoteForest(7, 3, 0), "size 7 with max_features = 3"), (DummyClassifier(), "DummyClassifier")],
)
def test_the_methods_paragraph_follows_the_model_that_ran(page, tmp_path, model, words):
    result = predict(
        lpq_features(page.collection, page.parameters), model, "trees", page.parameters
    )
    record_methods(page, [result], "lpq")
    text = methods_paragraph(tmp_path, page.collection, page.parameters)
    assert words in text and "window of 5" in text and "in 2 folds" in text
    assert ("Breiman L" in text) == isinstance(model, VoteForest)
    assert "Lowe" not in text and "samples split" not in text


def test_the_paragraphs_references_are_the_books():
    listed = (find_sources() / "book/references.md").read_text("utf-8").replace("*", "")
    for reference in REFERENCES.values():
        assert reference.partition(" doi:")[0] in " ".join(listed.split())


def test_fabaceae_stays_whole_if_a_subfamily_is_unknown():
    taxa = congo_table()
    assert (with_paper_families(taxa)["family"] == "Fabaceae–Detarioideae").sum() == 17
    taxa.loc[0, "genus"] = "Dalbergia"
    assert (with_paper_families(taxa)["family"] == "Fabaceae").sum() == 31
