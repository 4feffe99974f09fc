import re

import pytest

from woodlib.book.published import published
from woodlib.errors import WoodlibError

TILINGS = {
    "500 × 500": "quarters",
    "500 × 500—OGRN": "ogrn",
    "500 × 1000": "halves",
    "1000 × 1000": "whole",
}


def test_the_h_loss_of_table_4_follows_from_its_accuracies():
    table = published("rosa", 4)
    implied = [1, 0.25, 0.25] @ (1 - table.loc[["species", "genus", "family"]])
    assert implied.tolist() == pytest.approx(table.loc["H-loss"].tolist(), abs=0.001)


def test_the_first_papers_tables_equal_its_text(shared):
    text = next(shared.glob("papers/rosa*")).read_text("utf-8")
    lines = [line.split("\t") for line in text.splitlines() if line.split("\t")[0] in TILINGS]
    assert len(lines) == 12
    for table, (size, *cells) in zip([2] * 4 + [3] * 4 + [5] * 4, lines, strict=True):
        ours = [published("rosa", table, what).loc[TILINGS[size]] for what in ("value", "std")]
        theirs = [tuple(map(float, re.findall(r"0\.\d+", cell))) for cell in cells]
        assert list(zip(*ours, strict=True)) == theirs


def test_the_second_papers_top_twenty_has_14_cell_corners():
    table = published("hwang", 2)
    assert table.index.tolist() == list(range(1, 21))
    assert table["importance"].is_monotonic_decreasing
    assert table["anatomy"].str.startswith("CC").sum() == 14


def test_a_table_that_is_not_there_is_refused():
    with pytest.raises(WoodlibError, match="no table 1 of 'rosa'"):
        published("rosa", 1)
