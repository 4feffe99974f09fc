import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from woodlib.book import text

MARKUP = [
    "<script>x</script>",
    "$a$",
    "*a* _b_",
    "\"q\" 'r'",
    "{a} {0}",
    "{ref}`a`",
    "[a](b)",
    "&lt;",
]


def parsed(markup):
    return BeautifulSoup(markup, "html.parser")


@pytest.mark.parametrize("value", [*MARKUP, "a\n\n# b", "\ue0000\ue001"])
def test_a_value_stays_text(value):
    soup = parsed(text.fill("**{a}** {a:species} {group}", {"a": value}, value))
    assert [tag.name for tag in soup.find_all()] == ["p", "strong", "i"]
    assert soup.p.text == f"{value} {value} {value}"


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("{v:.1%}", np.float32(0.5), "50.0%"),
        ("{v:.1%}", np.nan, "–"),
        ("{v}", pd.NA, "–"),
        ("{v}", [], "none"),
        ("{v}", ["a"], "a"),
        ("{v}", pd.Index(["a", "b", "c"]), "a, b and c"),
        ("{v}", range(12), "0, 1, 2, 3, 4, 5, 6, 7, 8, 9 and 2 more"),
        ("{v:#group}, {Groups}", 1200, "1,200 batches, Batches"),
        ("{v.real} {{x}}", 3, "3 {x}"),
    ],
)
def test_formats(template, value, expected):
    assert text.fill(template, {"v": value}, "batch", inline=True) == expected


def test_a_table_keeps_its_headings_and_cells_as_text():
    table = pd.DataFrame({"<b>": MARKUP}, index=pd.Index(MARKUP, name="species"))
    soup = parsed(text.table_html(text.flat(table), ""))
    assert [cell.text for cell in soup.find_all("th")] == ["species", "<b>"]
    assert [cell.text for cell in soup.find_all("td")] == list(np.repeat(MARKUP, 2))
    assert [name.text for name in soup.find_all("i")] == MARKUP


def test_one_format_leaves_counts_and_names_alone():
    table = pd.DataFrame({"method": ["a"], "n": [7], "score": [0.5], "interval": [(0.25, 0.75)]})
    cells = parsed(text.table_html(table, ".0%")).find_all("td")
    assert [cell.text for cell in cells] == ["a", "7", "50%", "25% to 75%"]


def test_nested_headings_are_joined_and_a_counting_index_is_dropped():
    table = pd.DataFrame({"g": ["a", "a"], "x": [1, 2]})
    assert list(text.flat(table.groupby("g").agg({"x": ["min", "max"]}))) == ["g", "x min", "x max"]
    assert list(text.flat(table[::-1])) == ["g", "x"]


def test_a_long_table_says_that_it_is_cut():
    soup = parsed(text.table_html(pd.DataFrame({"n": range(2000)}), ""))
    assert len(soup.find_all("td")) == text.MOST_ROWS
    assert "of 2,000 rows" in soup.text
