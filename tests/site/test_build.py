import json

import nbformat
import pytest
from bs4 import BeautifulSoup

from woodlib.collection import load_collection
from woodlib.errors import WoodlibError
from woodlib.files import publishing
from woodlib.parameters import Parameters
from woodlib.site.build import RESULTS, build_book
from woodlib.site.sources import copy_sources

TOC = """format: jb-book
root: book/front
parts:
- chapters: [file: notebooks/02_other, file: notebooks/15_brightness]
"""
PARAMETERS = '# %% tags=["parameters"]\ndata = None\n# %%\n'


@pytest.fixture(scope="module")
def sources(tmp_path_factory, example_chapter):
    folder = copy_sources(tmp_path_factory.mktemp("sources"))
    (folder / "book/_toc.yml").write_text(TOC)
    (folder / "book/front.md").write_text("# A\n```{chapter-figure} 15_brightness brightness\n```")
    linked = example_chapter.replace("02_preparing_images.ipynb", "02_other.ipynb#section")
    (folder / "notebooks/15_brightness.py").write_text(linked, "utf-8")
    return folder


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def built(sources, awkward, tmp_path_factory):
    """A build by a user whose own `python3` kernel is broken."""
    home = tmp_path_factory.mktemp("home")
    kernel = home / "jupyter/kernels/python3/kernel.json"
    kernel.parent.mkdir(parents=True)
    kernel.write_text(json.dumps({"argv": ["false"], "display_name": "", "language": "python"}))
    out = tmp_path_factory.mktemp("out") / "a {b} $c"
    before = files(home), files(sources), files(awkward)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("JUPYTER_PATH", str(home / "jupyter"))
        patch.chdir(awkward.parent)
        front = build_book(Parameters(data=awkward.name, out=out, seed=5), "15", sources)
    assert front == out / "html/index.html"
    assert (files(home), files(sources), files(awkward)) == before
    return out


def page(out, name):
    return BeautifulSoup((out / "html" / name).read_text("utf-8"), "html.parser").article


def test_the_page_shows_names_as_text_and_folds_the_solution(built, awkward):
    article = page(built, "notebooks/15_brightness.html")
    names = [name.text for name in article.table.find_all("i")]
    assert sorted(names) == load_collection(awkward).species
    assert not article.select(".cell script")
    (solution,) = article.select("details.solution:not([open])")
    assert "Table 15.2." in solution.text and "badly lit" in solution.text
    assert "Exercise 15.1." not in solution.text


def test_other_pages_borrow_a_figure_or_say_that_they_were_not_run(built):
    assert "Figure 15.1." in page(built, "book/front.html").figcaption.text
    assert "not run in this build" in page(built, "notebooks/02_other.html").text


def test_the_build_keeps_its_results_and_a_record(built, awkward):
    record = json.loads((built / "build.json").read_text("utf-8"))
    assert record["collection"]["fingerprint"] == load_collection(awkward).fingerprint
    assert (record["parameters"]["seed"], record["parameters"]["data"]) == (5, str(awkward))
    assert set(record["seconds"]) == {"15_brightness", "site"} and "numpy" in record["versions"]
    assert (built / "figures/15_brightness/brightness.png").is_file()
    assert (built / "tables/15_brightness/medians.csv").is_file()
    assert not (built / "work").exists()


def test_a_kept_notebook_can_be_rerun_and_the_site_names_no_local_folder(built, awkward):
    notebook = nbformat.read(built / "notebooks/15_brightness.ipynb", 4)
    (cell,) = (cell for cell in notebook.cells if "injected-parameters" in cell.metadata.tags)
    settings = {}
    exec(cell.source, settings)
    assert settings["data"] == str(awkward) and "out" not in settings
    local = str(awkward.parents[1]).encode()
    assert not [path for path, content in files(built / "html").items() if local in content]


def test_a_kind_of_result_that_a_run_lacks_is_not_left_from_the_last(tmp_path):
    for written in (["html", "predictions"], ["html"], ["html", "predictions"]):
        with publishing(tmp_path, RESULTS) as draft:
            for name in written:
                (draft / name).mkdir()
                (draft / name / "file").write_text("result")
        assert sorted(path.name for path in tmp_path.glob("[!.]*")) == written


@pytest.mark.parametrize(
    ("code", "cause"),
    [("1 / 0", "ZeroDivisionError: division by zero"), ("import os; os._exit(1)", "was ended")],
)
def test_a_failure_names_the_chapter_stops_the_rest_and_keeps_the_site(
    built, sources, awkward, tmp_path, code, cause
):
    broken, finished = copy_sources(tmp_path / "broken", sources), tmp_path / "finished"
    (broken / "notebooks/02_other.py").write_text(PARAMETERS + code)
    slow = f"import time; time.sleep(120); open({str(finished)!r}, 'w')"
    (broken / "notebooks/15_brightness.py").write_text(PARAMETERS + slow)
    before = files(built)
    with pytest.raises(WoodlibError, match=f"(?s)Chapter 02_other failed.*{cause}"):
        build_book(Parameters(data=awkward, out=built, n_jobs=2), None, broken)
    assert files(built) == before and not finished.exists()


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ("[chapters: [file: book/b]]", "book/front.md:2: WARNING.*gone"),
        ("[]", "malformed"),
        ("[chapters: [file: book/c]]", "lacks book/c"),
    ],
)
def test_a_fault_in_the_site_fails_a_whole_build(sources, awkward, tmp_path, parts, message):
    broken = copy_sources(tmp_path / "broken", sources)
    (broken / "book/_toc.yml").write_text(f"format: jb-book\nroot: book/front\nparts: {parts}")
    (broken / "book/front.md").write_text("# A\n[b](gone.md)")
    (broken / "book/b.md").write_text("# B")
    with pytest.raises(WoodlibError, match=message) as caught:
        build_book(Parameters(data=awkward, out=tmp_path / "out"), None, broken)
    assert "Traceback" not in str(caught.value)
    assert not (tmp_path / "out/html").exists()


@pytest.mark.parametrize(
    ("settings", "chapters", "message"),
    [
        ({}, "15,99", "no chapter '99'. Choose from 2, 15"),
        ({}, "", "no chapter ''"),
        ({}, [2], "02_other.py is missing"),
        ({"data": "nowhere"}, [15], "nowhere"),
        ({"codeword_labels": "none.csv"}, [15], "no file none.csv"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(
    sources, awkward, tmp_path, settings, chapters, message
):
    parameters = Parameters(**{"data": awkward, "out": tmp_path / "out"} | settings)
    with pytest.raises(WoodlibError, match=message):
        build_book(parameters, chapters, sources)
    assert not (tmp_path / "out").exists()
