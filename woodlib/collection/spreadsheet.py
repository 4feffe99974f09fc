"""A table of text from a .csv, .tsv or .xlsx file, as people save them."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from woodlib.collection.names import HEADINGS, column_of, letters, tidy
from woodlib.collection.problems import Problem, error, warning
from woodlib.errors import WoodlibError, some_of
from woodlib.files import from_spreadsheet_text

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
MAX_BYTES = 200_000_000
_TITLE_ROWS = 100
# Excel's plain CSV on Western, Japanese and Chinese Windows. The file does not say which it is.
_CODE_PAGES = ("cp1252", "cp932", "gb18030")
_WORD = re.compile(rb"(?:[\x80-\x9f].|[A-Za-z\xa0-\xff])+")

Rows = list[list[str]]


def read_spreadsheet(path: Path, required: Sequence[str]) -> tuple[pd.DataFrame, list[Problem]]:
    """The rows under the header that has the `required` columns, indexed by their row number.

    Every cell is text. Usual headings are renamed as `names.HEADINGS` says.
    """
    if path.stat().st_size > MAX_BYTES:
        raise WoodlibError(f"It is past the limit of {MAX_BYTES // 10**6} MB for a table.")
    problems: list[Problem] = []
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        rows = _workbook_rows(path, required)
    else:
        rows = _text_rows(path, required, problems)
    found, start = _find_header(rows, required)
    header = [tidy(cell) for cell in rows[start]] if rows else []
    if found < len(required):
        missing = [name for name in required if name not in _meanings(header, required)]
        raise WoodlibError(
            f"It has no column {' or '.join(map(repr, missing))}. Its headings are: "
            f"{some_of(repr(cell[:40]) for cell in header if cell) or 'none'}. "
            f"Add a header row that names {' and '.join(required)}."
        )
    body = {}
    for number, row in enumerate(rows[start + 1 :], start + 2):
        if not "".join(row).strip() or row == rows[start]:
            continue
        if "".join(row[len(header) :]).strip():
            cause = "has more cells than the header. Put quotes round a value that holds a comma."
            problems.append(error(path, f"Row {number} {cause}"))
        else:
            cells = [from_spreadsheet_text(cell.strip()) for cell in row[: len(header)]]
            body[number] = cells + [""] * (len(header) - len(cells))
    columns = _column_names(header)
    table = pd.DataFrame(list(body.values()), index=list(body), columns=columns, dtype=object)
    unused = [
        name
        for name, cell in zip(columns, header, strict=True)
        if not cell and not any(table[name])
    ]
    return table.drop(columns=unused), problems + _misspelt(path, columns)


def _meanings(row: list[str], required: Sequence[str]) -> set[str]:
    """The columns that these headings name: a manifest's, and any others that are required."""
    return {column_of(cell) or letters(cell) for cell in row} & {*HEADINGS, *required}


def _find_header(rows: Rows, required: Sequence[str]) -> tuple[int, int]:
    """How many of the required columns the likeliest header has, and its place."""
    # Of a very wide row only the ends: the labels of a table of features may follow its numbers.
    known = [_meanings(row[:250] + row[250:][-250:], required) for row in rows[:_TITLE_ROWS]]
    marks = [(len(names.intersection(required)), len(names)) for names in known] or [(0, 0)]
    return max(marks)[0], marks.index(max(marks))


def _text(path: Path, problems: list[Problem]) -> str:
    import chardet
    from bs4.dammit import UnicodeDammit

    data = path.read_bytes()
    # A manifest is nearly all ASCII, which would drown the few words that tell its code page.
    telling = b" ".join(word for word in dict.fromkeys(_WORD.findall(data)) if not word.isascii())
    guess = chardet.detect(
        telling, include_encodings=_CODE_PAGES, compat_names=False, empty_input_encoding="cp1252"
    )
    decoded = UnicodeDammit(data, user_encodings=["utf-8", str(guess["encoding"])])
    text, encoding = (decoded.unicode_markup or "").rstrip("\0\x1a"), decoded.original_encoding
    if "\0" in text:
        raise WoodlibError("It is not text. Save it as 'CSV UTF-8', or as a workbook named .xlsx.")
    if not text.isascii() and not str(encoding).startswith("utf"):
        words = dict.fromkeys(word for word in re.split(r"[\s,;|]", text) if not word.isascii())
        cause = f"It names no encoding. Read as {encoding}, it has {some_of(words, most=3)}."
        problems.append(warning(path, f"{cause} If that looks wrong, save it as 'CSV UTF-8'."))
    return text


def _text_rows(path: Path, required: Sequence[str], problems: list[Problem]) -> Rows:
    text = _text(path, problems)

    def split(delimiter: str, most: int | None = None) -> Rows:
        rows: Rows = []
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            rows.extend(islice(reader, most))
        except csv.Error:
            raise WoodlibError(_open_quote(len(rows) + 1)) from None
        return rows

    delimiter = max(",;\t|", key=lambda sign: _find_header(split(sign, _TITLE_ROWS), required)[0])
    rows = split(delimiter)
    for number, row in enumerate(rows, 1):
        # A note may run over lines, but not swallow the rows of other images.
        if any("\n" in cell and _swallows_row(cell, delimiter) for cell in row):
            raise WoodlibError(_open_quote(number))
    return rows


def _swallows_row(cell: str, delimiter: str) -> bool:
    return any(
        delimiter in line and re.search(r"\.(bmp|jpe?g|png|tiff?|webp)\b", line, re.IGNORECASE)
        for line in cell.splitlines()[1:]
    )


def _open_quote(row: int) -> str:
    return f'Row {row} opens a quote (") that it does not close. Close or remove it.'


def _workbook_rows(path: Path, required: Sequence[str]) -> Rows:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists
            workbook = openpyxl.load_workbook(path, data_only=True)
    except (BadZipFile, LookupError, SyntaxError, TypeError, ValueError):
        raise WoodlibError(
            "It is damaged, has a password, or is no Excel workbook. Save it again as .xlsx."
        ) from None
    sheets = {s.title: _sheet_rows(s) for s in workbook.worksheets if s.sheet_state == "visible"}
    marks = {title: _find_header(rows, required)[0] for title, rows in sheets.items()}
    fit = [title for title in sheets if marks[title] == len(required)]
    if len(fit) > 1:
        raise WoodlibError(
            f"Sheets {some_of(map(repr, fit))} could each be the table. Put all rows on one "
            "sheet, or hide the others."
        )
    return sheets[max(marks, key=marks.__getitem__)] if sheets else []


def _sheet_rows(sheet: Any) -> Rows:
    # Only the cells that hold something: a sheet may be formatted down to its millionth row.
    cells = {place: _shown(cell) for place, cell in sheet._cells.items() if cell.value is not None}
    for merged in sheet.merged_cells.ranges:
        for row in range(merged.min_row, merged.max_row + 1):
            cells[row, merged.min_col] = cells.get((merged.min_row, merged.min_col), "")
    columns = sorted({column for _, column in cells})
    last = max((row for row, _ in cells), default=0)
    return [[cells.get((row, column), "") for column in columns] for row in range(1, last + 1)]


def _shown(cell: Any) -> str:
    """A cell as its owner sees it: 7 in the format 000 is 007, and 7.0 is 7."""
    value = cell.value
    if type(value) in (int, float) and (abs(value) >= 1e15 or "E+" in cell.number_format):
        return f"{value:.5E}"  # Excel keeps 15 digits, and reads 12E3 as 12000
    if type(value) in (int, float) and value == int(value):
        padded = not cell.number_format.strip("0")
        return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    return str(value)


def _column_names(header: list[str]) -> list[str]:
    names = [from_spreadsheet_text(cell) or f"column {at}" for at, cell in enumerate(header, 1)]
    meanings = [column_of(cell) for cell in header]
    for column in HEADINGS:
        places = [at for at, meaning in enumerate(meanings) if meaning == column]
        places = [at for at in places if letters(header[at]) == letters(column)] or places
        if len(places) > 1:
            raise WoodlibError(
                f"Columns {' and '.join(repr(header[at]) for at in places)} could each be the "
                f"{column}. Call exactly one of them {column!r}."
            )
        if places:
            names[places[0]] = column
    seen: Counter[str] = Counter()
    for at, name in enumerate(names):
        seen[name] += 1
        names[at] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def _misspelt(path: Path, columns: list[str]) -> list[Problem]:
    absent = [name for name in HEADINGS if name not in columns]
    return [
        warning(path, f"Column {column!r} is not used. If it is the {meant}, call it {meant!r}.")
        for column in columns
        if column not in (*HEADINGS, "subfamily", "samples")
        for meant in get_close_matches(column.lower(), absent, n=1, cutoff=0.75)
    ]
