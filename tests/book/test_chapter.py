import dataclasses

import matplotlib
import pandas as pd
import plotly.express as px
import pytest
from bs4 import BeautifulSoup
from matplotlib.figure import Figure
from PIL import Image

from woodlib.book.chapter import open_chapter
from woodlib.errors import Unsupported, WoodlibError


@pytest.fixture(autouse=True)
def shown(monkeypatch):
    """What the page displays, as parsed HTML or as a plotly figure's dictionary."""
    outputs = []

    def display(bundle, **_):
        (content,) = bundle.values()
        outputs.append(BeautifulSoup(content, "html.parser") if "text/html" in bundle else content)

    monkeypatch.setattr("woodlib.book.page.display", display)
    with matplotlib.rc_context():
        yield outputs


def plot():
    figure = Figure(figsize=(2, 1.5))
    axes = figure.subplots()
    axes.semilogx([10, 1000], [1, 2])
    axes.set_title(r"$\nonsense$")
    return figure


def test_the_page_says_what_it_ran_on(awkward, shown):
    open_chapter("04_x", {"data": awkward, "seed": "3", "group_name": "source", "folds": None})
    assert f"ran on {awkward.name}" in shown[0].text
    assert "12 images of 3 species from 6 sources" in shown[0].text
    assert "Settings: seed = 3; group_name = source." in shown[0].text
    assert "simulated" not in shown[0].text


def test_data_comes_from_the_environment_unless_it_is_set(awkward, monkeypatch):
    monkeypatch.setenv("WOODLIB_DATA", str(awkward))
    assert open_chapter("04_x", {"data": None}).parameters.data == awkward
    monkeypatch.setenv("WOODLIB_DATA", "nowhere")
    assert len(open_chapter("04_x", {"data": awkward}).collection) == 12


def test_family_and_planes_narrow_the_collection(awkward):
    page = open_chapter("04_x", {"data": awkward, "family": "Other", "planes": "radial"})
    assert (len(page.collection), page.collection.planes) == (4, ("radial",))


@pytest.mark.parametrize(
    ("namespace", "message"),
    [
        ({"lpq_window": 4}, "lpq_window cannot be 4"),
        ({"split": "trees", "planes": "radial", "family": "Sapindaceae"}, "one species"),
        ({"planes": "tangential"}, "has no tangential images"),
        ({"sed": 1, "In": ["", "# Parameters\nsed = 1"]}, "Did you mean 'seed'"),
    ],
)
def test_a_bad_setting_is_refused_without_a_traceback(awkward, namespace, message):
    with pytest.raises(WoodlibError, match=message) as caught:
        open_chapter("04_x", {"data": awkward} | namespace)
    assert caught.value._render_traceback_() == str(caught.value).splitlines()


def test_a_corrected_name_is_accepted(awkward):
    cells = [
        "# Parameters: None is the default.\nsed = 1",
        "open",
        "# Parameters: None is the default.\nseed = 1",
    ]
    assert (
        open_chapter("04_x", {"data": awkward, "sed": 1, "seed": 1, "In": cells}).parameters.seed
        == 1
    )


def test_a_simulated_collection_of_ones_own_is_named(wood, shown):
    open_chapter("04_x", {"data": wood})
    assert "ran on simulated wood, wood:" in shown[0].text


def test_results_are_numbered_and_saved(awkward, shown, tmp_path):
    page = open_chapter("04_x", {"data": awkward, "out": tmp_path})
    for name in ("first", "second", "first"):
        page.figure(plot(), name, "Of {name:species}.", name='a "b" <c>')
    assert [output.b.text for output in shown[1:]] == ["Figure 4.1.", "Figure 4.2.", "Figure 4.1."]
    assert shown[1].img["alt"] == 'Of a "b" <c>.'
    with Image.open(tmp_path / "figures/04_x/first.png") as image:
        assert round(image.info["dpi"][0]) == 300 and image.width > 550

    table = pd.DataFrame({"score": [0.123456]}, index=pd.Index(["=1+1"], name="species"))
    page.table(table, "scores", "Scores.", formats=".0%")
    page.predictions(table, "all")
    assert "Table 4.1." in shown[-1].text and "12%" in shown[-1].text
    for file in ("tables/04_x/scores.csv", "predictions/04_x/all.csv"):
        assert (tmp_path / file).read_text().splitlines() == ["species,score", "'=1+1,0.123456"]


def test_without_out_nothing_is_written(awkward, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = open_chapter("04_x", {"data": awkward})
    page.figure(plot(), "a", "A.")
    page.figure(px.scatter(x=[1], y=[1]), "b", "B.", printed=plot())
    page.table(pd.Series([1], name="n"), "c", "C.")
    page.predictions(pd.DataFrame({"n": [1]}), "d")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("simulated", [True, False])
def test_figures_of_simulated_wood_are_stamped(awkward, shown, tmp_path, simulated):
    page = open_chapter("04_x", {"data": awkward, "out": tmp_path})
    page.collection = dataclasses.replace(page.collection, simulated=simulated)
    figure = plot()
    page.figure(px.scatter(x=[1], y=[1]), "dots", "Dots.", printed=figure)
    assert [stamp.get_text() for stamp in figure.texts] == ["Simulated wood"] * simulated
    assert ("Simulated wood" in str(shown[1])) == simulated
    assert ("Simulated wood" in (tmp_path / "figures/04_x/dots.html").read_text()) == simulated
    assert "100" in [label.get_text() for label in figure.axes[0].get_xticklabels()]


def test_only_what_is_unsupported_becomes_a_box(awkward, shown):
    page = open_chapter("04_x", {"data": awkward})
    with page.if_supported():
        raise Unsupported("No {ids} in *a*.")
    assert shown[-1].text == "Not possible with this collection. No {ids} in *a*."
    with pytest.raises(WoodlibError), page.if_supported():
        page.table(pd.DataFrame(), "../name", "Bad.")
