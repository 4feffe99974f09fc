"""The real chapters: their form, their run under nbval, and their pages in a browser."""

import ast
import os
import re
import shutil
import subprocess
import symtable
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from woodlib import load_collection
from woodlib.book import FOLD
from woodlib.evaluation import evaluate
from woodlib.parameters import HELP, Parameters
from woodlib.simulate import simulated_collection
from woodlib.site import sources as book
from woodlib.site.build import build_book
from woodlib.site.run import private_environment, run_chapters

ROOT = book.find_sources()
CHAPTERS = book.chapter_names(ROOT)
PAGES = [*book.page_names(ROOT), "search"]
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PHONE = {"width": 390, "height": 800}

every_chapter = pytest.mark.parametrize("name", CHAPTERS)


def read(name):
    return book.read_chapter(ROOT / "notebooks" / f"{name}.py")


def code(cells):
    return "\n".join(cell.source for cell in cells if cell.cell_type == "code")


def test_every_notebook_is_in_the_table_of_contents():
    assert sorted({path.stem for path in ROOT.glob("notebooks/[0-9]*")}) == CHAPTERS


@every_chapter
def test_the_pair_agrees_and_holds_no_output(name):
    def content(notebook):
        return [(c.cell_type, c.source, book.tags(c), c.get("outputs")) for c in notebook.cells]

    pair = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    assert content(pair) == content(read(name)), "run `make pairs`"


@every_chapter
def test_the_chapter_has_the_books_form(name):
    cells = read(name).cells
    tags = [tag for cell in cells for tag in book.tags(cell)]
    assert cells[0].source.startswith(f"# {int(name[:2])}. ")
    assert {"objectives", "remember"} <= set(tags) and tags.count("exercise") >= 2
    boxes = {"objectives", "remember", "note", "exercise", "solution"}
    for cell, following in zip(cells, [*cells[1:], cells[0]], strict=True):
        if "exercise" in book.tags(cell):
            assert {"exercise", "solution"} & set(book.tags(following)), cell.source
        if cell.cell_type == "markdown":
            assert not re.search(r"(```|:::)\{|\{\w+\}`", cell.source), "MyST is raw in JupyterLab"
            assert not (boxes & set(book.tags(cell)) and re.search("(?m)^#+ ", cell.source))

    parameters, opening, *_ = (cell for cell in cells if cell.cell_type == "code")
    assert "parameters" in book.tags(parameters) and parameters.source.startswith("# Parameters")
    listed = {}
    exec(parameters.source, {}, listed)
    assert {"data", "out"} <= set(listed) <= set(HELP) and set(listed.values()) == {None}
    assert all("# " in line for line in parameters.source.splitlines()), "say what each takes"
    assert f'open_chapter("{name}", globals())' in opening.source
    for cell in cells:
        if "solution" in book.tags(cell):
            assert cell.source.startswith("# Solution" if cell.cell_type == "code" else FOLD)


@every_chapter
def test_at_most_a_tenth_of_the_code_is_under_an_if(name):
    source = code(read(name).cells)
    lines = {at for at, line in enumerate(source.splitlines(), 1) if line.strip()}
    tests = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.If)]
    under = {at for node in tests for at in range(node.body[0].lineno, node.end_lineno + 1)}
    assert len(under & lines) <= len(lines) / 10


@every_chapter
def test_no_cell_reuses_a_name_that_a_function_still_reads(name):
    reads, bound, spoilt, faults = {}, set(), {}, []
    for cell in (cell for cell in read(name).cells if cell.cell_type == "code"):
        tree, table = ast.parse(cell.source), symtable.symtable(cell.source, name, "exec")
        assigned = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned()}
        for function, names in reads.items():
            spoilt[function] |= names & bound & assigned
        for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
            own = next(one for one in table.get_children() if one.get_name() == function.name)
            scopes = [one for one in (own, *own.get_children()) if hasattr(one, "get_globals")]
            reads[function.name] = {one for scope in scopes for one in scope.get_globals()}
            spoilt[function.name] = set()
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        faults += [(function, spoilt[function]) for function in used & {*reads} if spoilt[function]]
        bound |= assigned
    assert not faults


def test_the_manual_lists_every_parameter_as_it_is_defined():
    manual = (ROOT / "book/manual/parameters.md").read_text("utf-8")
    for name, meaning in HELP.items():
        assert f"| `{name}` | {meaning}" in manual


@every_chapter
def test_no_value_reaches_a_template_through_an_f_string(name):
    position = {"page.say": 0, "page.missing": 0, "page.figure": 2, "page.table": 2}
    for call in ast.walk(ast.parse(code(read(name).cells))):
        if isinstance(call, ast.Call) and ast.unparse(call.func) in position:
            template = call.args[position[ast.unparse(call.func)]]
            assert not isinstance(template, ast.JoinedStr), ast.unparse(call)


def test_student_notebooks_need_no_name_from_a_solution(tmp_path):
    notebooks = book.write_student_notebooks(tmp_path, ROOT)
    undefined = subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "F821"]
        + notebooks,
        capture_output=True,
        text=True,
    )
    assert undefined.returncode == 0, undefined.stdout + undefined.stderr


@pytest.fixture(scope="module")
def wood():
    return simulated_collection(species=6, trees=3, samples=2, size=192, masks=True)


@pytest.fixture(scope="module")
def site(wood, tmp_path_factory):
    return build_book(Parameters(data=wood, out=tmp_path_factory.mktemp("book"))).parent


@pytest.mark.book
@pytest.mark.usefixtures("site")  # which fills the cache
def test_every_notebook_runs_under_nbval(wood, tmp_path):
    notebooks = [shutil.copy(ROOT / "notebooks" / f"{name}.ipynb", tmp_path) for name in CHAPTERS]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--nbval-lax", "--nbval-current-env"]
        + ["-n", "2", "--dist", "loadscope", *notebooks],
        cwd=tmp_path,
        env=private_environment(tmp_path / "work") | {"WOODLIB_DATA": str(wood)},
        capture_output=True,
        text=True,
    )
    cells = sum(cell.cell_type == "code" for name in CHAPTERS for cell in read(name).cells)
    assert done.returncode == 0 and f"{cells} passed" in done.stdout, done.stdout[-5000:]


def run(notebooks, work, **values):
    """What each chapter showed, as parsed HTML."""
    done = run_chapters(notebooks, {name: str(value) for name, value in values.items()}, work, 2)
    outputs = {
        name[:2]: [out for cell in notebook.cells for out in cell.get("outputs", [])]
        for name, (notebook, _) in done.items()
    }
    assert not [out for some in outputs.values() for out in some if out.get("name") == "stderr"]
    return {
        number: BeautifulSoup(
            "".join(o.get("data", {}).get("text/html", "") for o in some), "html.parser"
        )
        for number, some in outputs.items()
    }


def saved_scores(folder, chapter, name):
    table = pd.read_csv(next(folder.glob(f"predictions/{chapter}_*/{name}-scores.csv")))
    return table.set_index(list(table.columns[:-5]))["accuracy"]


@pytest.mark.book
def test_the_chapters_build_the_named_methods(site, wood):
    collection, five_folds = load_collection(wood), Parameters(folds=5)
    for (method, split), accuracy in saved_scores(site.parent, "09", "table_1").items():
        if split == "trees":
            assert accuracy == pytest.approx(
                evaluate(collection, method, split, five_folds).accuracy
            )
    first_paper = saved_scores(site.parent, "07", "splits")
    for model, method in {
        "transverse": "lpq-rf",
        "three planes": "lpq-concat",
        "MVRF": "mvrf",
    }.items():
        assert first_paper[model, "trees"] == pytest.approx(
            evaluate(collection, method, "trees").accuracy
        )
    texture = saved_scores(site.parent, "11", "methods")["texture, all planes", "trees"]
    assert texture == pytest.approx(evaluate(collection, "texture", "trees").accuracy)


@pytest.mark.book
def test_both_scores_and_the_control_follow_chapter_7s_classifier(site, wood, tmp_path):
    name = "07_leave_k_trees_out"
    notebook, edits = read(name), 0
    constant = (
        "from sklearn.dummy import DummyClassifier\n"
        "classifier = DummyClassifier(strategy='constant', constant='Fictoxylon primum')"
    )
    for cell in notebook.cells:
        cell.source, count = re.subn(r"(?m)^classifier = .*", constant, cell.source)
        edits += count
    run({name: notebook}, tmp_path / "work", data=wood, out=tmp_path)
    before, after = (
        pd.concat(saved_scores(folder, "07", part) for part in ("surprise", "control"))
        for folder in (site.parent, tmp_path)
    )
    # Always naming one of the five tested species is right for a fifth of the rows.
    assert edits == 1 and after.tolist() == pytest.approx([0.2] * 3) and before.min() > 0.25


# For each lack, the chapters that it can touch: their boxes, and the figures and tables that go.
LACKS = {
    "trees": dict.fromkeys(["01", "04", "05", "06"], (0, 0))
    | dict.fromkeys(["08", "09", "10", "13"], (1, 0))
    | {"07": (4, 7), "11": (2, 1), "12": (2, 2)},
    "families": {"01": (0, 0), "05": (1, 0), "06": (2, 1), "11": (0, 0), "12": (0, 0)},
    "planes": {"01": (0, 0), "04": (1, 1), "05": (1, 1), "07": (1, 2), "11": (2, 0)},
}


@pytest.mark.book
@pytest.mark.parametrize("lack", LACKS)
def test_the_chapters_go_on_past_what_a_collection_lacks(site, wood, tmp_path, lack):
    images = pd.read_csv(wood / "manifest.csv", dtype=str)
    images["path"] = [wood / path for path in images["path"]]
    poorer = {
        "trees": images.assign(sample=images["tree"] + images["sample"]).drop(columns="tree"),
        "families": images.drop(columns="family"),
        "planes": images[images["plane"] == "transverse"],
    }
    poorer[lack].to_csv(tmp_path / "manifest.csv", index=False)
    chapters = {name: read(name) for name in CHAPTERS if name[:2] in LACKS[lack]}
    pages = run(chapters, tmp_path / "work", data=tmp_path / "manifest.csv", n_jobs=1)

    def shown(soup):
        return {tag["id"] for tag in soup.select("figure[id], .caption-above[id]")}

    found = {}
    for number, page in sorted(pages.items()):
        whole = BeautifulSoup(
            next(site.glob(f"notebooks/{number}_*.html")).read_bytes(), "html.parser"
        )
        boxes = len(page.select(".woodlib-missing")) - len(whole.select(".woodlib-missing"))
        found[number] = boxes, len(shown(whole) - shown(page))
    assert found == LACKS[lack]


@pytest.mark.book
def test_every_link_leads_to_a_file_and_a_place_in_it(site):
    pages = {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in site.rglob("*.html")}
    places = {path: {tag["id"] for tag in soup.select("[id]")} for path, soup in pages.items()}
    broken = set()
    for path, soup in pages.items():
        for link in soup.select("a[href]") if "_static" not in path.parts else []:
            url = urlsplit(link["href"])
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            found = target.is_file() and unquote(url.fragment) in {"", *places.get(target, ())}
            if not url.scheme and not found:
                broken.add((path.name, link["href"]))
    assert not broken


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if (program := next(found, None)) is None:
        assert not os.environ.get("WOODLIB_NEEDS_BROWSER"), "there is no Chromium on PATH"
        pytest.skip("no Chromium on PATH, so the pages were not opened in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=BROWSER_FLAGS)


@pytest.fixture
def tab(browser, site):
    """A phone without a network. The test fails if a page logs an error or leaves the site."""
    faults = []

    def check(request):
        url = urlsplit(request.url)
        inside = url.scheme == "file" and Path(url2pathname(url.path)).is_relative_to(site)
        if not inside and url.scheme not in ("data", "blob"):
            faults.append(request.url)

    with browser.new_context(viewport=PHONE, offline=True) as context:
        tab = context.new_page()
        tab.on("request", check)
        tab.on("requestfailed", lambda request: faults.append(request.url))
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        yield tab
    assert not faults


@pytest.mark.book
@pytest.mark.parametrize("name", PAGES)
def test_the_page_works_offline(tab, site, name):
    tab.goto((site / f"{name}.html").as_uri())
    tab.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
    tab.evaluate("window.MathJax?.startup?.promise")
    tab.wait_for_function("!document.querySelector('.plotly-figure:not(:has(.main-svg))')")

    def texts(selector):
        return tab.locator(selector).all_text_contents()

    assert tab.evaluate("[...document.images].filter(i => !i.naturalWidth).map(i => i.src)") == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert not texts(".output.stderr, .output.traceback")
    assert not re.search(r"Traceback \(|\d+%\||it/s|<Figure|<Axes", "".join(texts(".cell_output")))
    assert not texts(".math:not(:has(mjx-container)), [data-mjx-error]")
    prose = tab.evaluate(
        """() => {
            const copy = (document.querySelector('article') ?? document.body).cloneNode(true);
            copy.querySelectorAll('pre, code, .sig, script, style, .math').forEach(e => e.remove());
            return copy.textContent;
        }"""
    )
    assert not re.findall(r".{0,30}(?:\$|\\[a-z(\[]|\*\*|\{\w+\}).{0,30}", prose)

    if name.startswith("notebooks/"):
        assert "simulated wood" in texts(".woodlib-data")[0]
        assert tab.locator(".woodlib-figure figcaption").count()
        assert not tab.locator(".cell_output img:not([alt]), .cell_output img[alt='']").count()
        download = tab.locator(".btn-download-source-button").get_attribute("href")
        assert code(nbformat.read(site / "notebooks" / download, 4).cells)


@pytest.mark.book
def test_navigation_and_search_work_on_a_phone(tab, site):
    tab.goto((site / "index.html").as_uri())
    tab.wait_for_url("**/intro.html")
    tab.locator(".primary-toggle:visible").click()
    tab.locator(".bd-sidenav a:visible", has_text="Your own collection").click()
    tab.wait_for_url("**/13_your_own_collection.html")

    tab.locator(".search-button__button:visible").first.click()
    tab.keyboard.type("papermill")
    tab.keyboard.press("Enter")
    tab.locator("ul.search a", has_text="Your own collection").first.wait_for()


both_widths = pytest.mark.parametrize("width", [1280, 390])


def wait_until_in_view(tab, selector):
    """Its top is on the screen, and neither the header nor anything else covers it."""
    tab.evaluate("window.MathJax?.startup?.promise")
    tab.wait_for_function("!document.querySelector('.plotly-figure:not(:has(.main-svg))')")
    tab.wait_for_function(
        """selector => {
            const target = document.querySelector(selector), box = target?.getClientRects()[0];
            const met = box && document.elementFromPoint(box.left + box.width / 2, box.top + 5);
            return target?.contains(met) && box.top < 0.6 * innerHeight;
        }""",
        arg=selector,
        timeout=10_000,
    )


def search(tab, site, words):
    tab.goto((site / "search.html").as_uri() + f"?q={words}")
    tab.get_by_text("Search finished").wait_for()
    return tab.locator("ul.search a")


@pytest.mark.book
@both_widths
def test_each_link_of_the_map_lands_on_its_table_or_figure(tab, site, width):
    tab.set_viewport_size({"width": width, "height": 800})
    wanted = re.findall(r"\{(\w+)-in\}`\d+ (.*?)`", (ROOT / "book/papers.md").read_text("utf-8"))
    assert len(wanted) > 25
    for number, (kind, name) in enumerate(wanted):
        tab.goto((site / "book/papers.html").as_uri())
        link = tab.locator("a.result").nth(number)
        label = link.text_content()
        link.click()
        tab.wait_for_url(f"**#{kind}-{name}")
        wait_until_in_view(tab, f"#{kind}-{name}")
        target = tab.locator(f"#{kind}-{name}")
        assert f"{label}. " in target.text_content() and "paper" in target.text_content()
        assert kind == "table" or target.locator("img, .plotly-figure").count()


@pytest.mark.book
@both_widths
def test_a_search_lands_on_a_glossary_entry_or_a_cell(tab, site, width):
    tab.set_viewport_size({"width": width, "height": 800})
    for at in range(search(tab, site, "H-loss").filter(has_text="Glossary").count() or 1):
        search(tab, site, "H-loss").filter(has_text="Glossary").nth(at).click()
        tab.wait_for_url("**/glossary.html*")
        wait_until_in_view(tab, "#term-H-loss .highlighted")

    search(tab, site, "Meliaceae").filter(has_text="Taxonomy and cost").click()
    tab.wait_for_url("**/06_*")
    wait_until_in_view(tab, "td .highlighted")


@pytest.mark.book
def test_on_a_phone_plots_fit_and_let_a_swipe_through(tab, site):
    tab.goto((site / "notebooks/05_seeing_the_errors.html").as_uri() + "#figure-errors")
    wait_until_in_view(tab, "#figure-errors")
    for drawing in tab.locator(".plotly-figure .main-svg").all():
        box = drawing.bounding_box()
        assert box["x"] + box["width"] <= PHONE["width"]
    assert not tab.locator("[data-title^=Share], [aria-label^=Share]").count()
    assert tab.locator("[data-title^=Zoom], [aria-label^=Zoom]").count()

    before, plot = tab.evaluate("scrollY"), tab.locator("#figure-errors .nsewdrag").first
    box, fingers = plot.bounding_box(), tab.context.new_cdp_session(tab)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] - 10
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
        points = [] if kind == "touchEnd" else [{"x": x, "y": y - 20 * step}]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    tab.wait_for_function(f"scrollY > {before} + 50", timeout=5000)


@pytest.mark.book
def test_on_a_phone_a_table_tells_of_hidden_columns_and_the_drawer_closes(tab, site):
    tab.goto((site / "notebooks/09_bag_of_features.html").as_uri())
    tab.locator(".woodlib-table:has(#table-codebook_sweep) .more-columns").wait_for()
    trees = tab.locator(".woodlib-table:has(#table-table_1) th", has_text="trees").bounding_box()
    assert trees["x"] + trees["width"] < PHONE["width"]

    tab.locator(".secondary-toggle:visible").click()
    tab.locator("dialog[open] a", has_text="All seven methods").click()
    wait_until_in_view(tab, "#all-seven-methods")


@pytest.mark.book
def test_a_notebook_downloads_from_a_folder(tab, site):
    tab.goto((site / f"notebooks/{CHAPTERS[4]}.html").as_uri())
    tab.locator(".dropdown-download-buttons > button").click()
    with tab.expect_download() as started:
        tab.locator(".btn-download-source-button").click()
    saved = nbformat.read(started.value.path(), 4)
    assert started.value.suggested_filename == f"{CHAPTERS[4]}.ipynb"
    assert read(CHAPTERS[4]).cells[-3].source in [cell.source for cell in saved.cells]


@pytest.mark.book
def test_saved_results_name_their_split_and_the_methods_are_written(site):
    out = site.parent
    printed = {path.with_suffix("") for path in out.glob("figures/*/*.png")}
    assert printed == {path.with_suffix("") for path in out.glob("figures/*/*.pdf")}
    for chapter, name, split in [("04", "single-planes", "tiles"), ("07", "unseen-trees", "trees")]:
        table = pd.read_csv(next(out.glob(f"tables/{chapter}_*/{name}.csv")))
        assert set(table["our split"]) == {split} and set(table["our wood"]) == {"simulated"}
    methods = (out / "methods.txt").read_text("utf-8")
    for fact in ("96 simulated images", "16 trees", "in 3 folds", "size 750", "Breiman L (2001)"):
        assert fact in methods
