import os

import jupytext
import nbformat
import pytest
from nbformat.sign import NotebookNotary

from woodlib.errors import WoodlibError
from woodlib.site import sources as book


@pytest.fixture
def one_chapter(tmp_path, example_chapter):
    folder = book.copy_sources(tmp_path / "sources")
    link = "\n# %% [markdown]\n# See [a ray](../book/glossary.md#ray).\n"
    (folder / "notebooks/15_brightness.py").write_text(example_chapter + link, "utf-8")
    (folder / "book/_toc.yml").write_text("root: book/a\nentries: [file: notebooks/15_brightness]")
    return folder


def test_student_notebooks_keep_the_exercises_and_lose_the_solutions(one_chapter, tmp_path):
    (path,) = book.write_student_notebooks(tmp_path / "class", one_chapter)
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    *_, exercise, code, words, link = notebook.cells
    assert exercise.source.startswith("**Exercise 15.1.**")
    assert (code.cell_type, words.cell_type, link.source) == ("code", "markdown", "See a ray.")
    (beside,) = book.write_student_notebooks(one_chapter / "class", one_chapter)
    assert "../book/glossary.md#ray" in beside.read_text("utf-8")
    assert "medians" not in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("write", "name"),
    [(book.copy_sources, "book/_toc.yml"), (book.write_student_notebooks, "15_brightness.ipynb")],
)
def test_nothing_is_written_where_a_file_would_be_lost(one_chapter, tmp_path, write, name):
    mine = tmp_path / "mine" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("my work")
    with pytest.raises(WoodlibError, match=f"already holds {name}"):
        write(tmp_path / "mine", one_chapter)
    assert [path for path in (tmp_path / "mine").rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "my work"


def test_an_edit_made_only_in_the_notebook_is_not_ignored(one_chapter):
    script = one_chapter / "notebooks/15_brightness.py"
    book.write_pairs([script])
    os.utime(script, (0, 0))
    book.refuse_newer_notebook(script)
    pair = script.with_suffix(".ipynb")
    pair.write_text(pair.read_text("utf-8").replace("dark wood", "pale wood"), "utf-8")
    with pytest.raises(WoodlibError, match="has changes that 15_brightness.py lacks"):
        book.write_student_notebooks(one_chapter / "class", one_chapter)


def test_a_folder_that_is_not_a_book_is_refused(tmp_path):
    with pytest.raises(WoodlibError, match="has no _config.yml"):
        book.find_sources(tmp_path)


def test_jupyterlab_opens_a_pair_and_saves_both_files(one_chapter):
    script = one_chapter / "notebooks/15_brightness.py"
    book.write_pairs([script])
    before = script.read_text("utf-8")
    os.utime(script, (0, 0))  # as after `make pairs`
    lab = jupytext.TextFileContentsManager(root_dir=str(one_chapter))
    lab.notary = NotebookNotary(db_file=":memory:", secret=b"test")
    model = lab.get("notebooks/15_brightness.ipynb")
    model["content"].cells[0].source = "# 15. Pale wood"
    lab.save(model, "notebooks/15_brightness.ipynb")
    lab.notary.store.close()
    assert script.read_text("utf-8") == before.replace("Bright wood, dark", "Pale")
