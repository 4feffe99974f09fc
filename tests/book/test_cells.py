import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from woodlib.book.cells import Guard
from woodlib.errors import Unsupported


def needs(met):
    if not met:
        raise Unsupported("It lacks trees.")


@pytest.fixture
def shell(tmp_path):
    config = Config(HistoryManager={"enabled": False})
    shell = InteractiveShell(config=config, ipython_dir=str(tmp_path), user_ns={"needs": needs})
    shell.boxes = []
    shell.user_ns["open_chapter"] = lambda: Guard(shell, lambda e: shell.boxes.append(str(e)))
    for _ in range(2):  # the second time, the opening cell is itself guarded
        shell.run_cell("page = open_chapter()").raise_error()
    yield shell
    shell.restore_sys_module_state()


def test_a_section_that_cannot_run_gives_one_box_and_no_old_result(shell):
    cells = [
        "needs(has_trees)\nscore = 1",
        "def twice(): return 2 * score\ngap = twice()",
        "gap",
        "7",
    ]
    for has_trees, shown in [(True, 2), (False, None), (True, 2)]:
        shell.user_ns["has_trees"] = has_trees
        done = [shell.run_cell(cell) for cell in cells]
        assert all(one.success for one in done)
        assert [one.result for one in done] == [None, None, shown, 7]
    assert shell.boxes == ["It lacks trees."]


@pytest.mark.parametrize(
    ("cell", "error"), [("scroe", NameError), ("1 / 0", ZeroDivisionError), ("1 +", SyntaxError)]
)
def test_any_other_fault_is_still_an_error(shell, cell, error):
    shell.run_cell("needs(False)\nscore = 1")
    with pytest.raises(error):
        shell.run_cell(cell).raise_error()
