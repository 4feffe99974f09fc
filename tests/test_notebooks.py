"""The real chapters: their form, their run under nbval, and their pages in a browser."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import nbformat
import pytest
from bs4 import BeautifulSoup

from woodlib.book import sources as book
from woodlib.book.build import build_book
from woodlib.book.run import private_environment
from woodlib.parameters import HELP, Parameters
from woodlib.simulate import simulated_collection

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
    assert f'open_chapter("{name}", globals())' in opening.source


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
