"""The sheet on which a person names codewords by eye. It is good for one codebook only."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from woodlib.book.anatomy import tidy_label
from woodlib.collection.names import letters
from woodlib.collection.problems import errors_in
from woodlib.collection.spreadsheet import read_spreadsheet
from woodlib.errors import WoodlibError, some_of
from woodlib.files import write_csv

COLUMNS = ("codebook", "codeword", "anatomy")


def codebook_id(codebook: np.ndarray) -> str:
    """A name for these very codewords. It has only letters: a spreadsheet would rewrite 1e5."""
    digest = hashlib.sha256(np.ascontiguousarray(codebook, "<f4").data).digest()
    return "".join("bcdfghjklmnpqrst"[byte % 16] for byte in digest[:10])


def write_sheet(folder: Path, codebook: np.ndarray, codewords: Iterable[int]) -> Path:
    """Write a blank sheet for these codewords, unless one is there: it may be half filled in."""
    name = codebook_id(codebook)
    path = folder / f"labels-{name}.csv"
    if not path.exists():
        rows = [(name, codeword, "") for codeword in dict.fromkeys(codewords)]
        write_csv(pd.DataFrame(rows, columns=COLUMNS), path)
    return path


def read_labels(path: Path, codebook: np.ndarray) -> pd.Series:
    """The labels on a sheet, by codeword. A row without one is passed over."""
    try:
        return _labels(_table(path), codebook)
    except OSError as error:
        raise WoodlibError(f"{path}: {error.strerror}. Check codeword_labels.") from None
    except WoodlibError as error:
        raise WoodlibError(f"{path}: {error}") from None


def _table(path: Path) -> pd.DataFrame:
    table, problems = read_spreadsheet(path, COLUMNS)
    if errors := errors_in(problems):
        raise WoodlibError("\n".join(problem.message for problem in errors))
    headings = [letters(heading.removesuffix(" (2)")) for heading in table.columns]
    if twice := [column for column in COLUMNS if headings.count(column) > 1]:
        raise WoodlibError(f"It has more than one column {twice[0]!r}. Keep one.")
    return table.set_axis(headings, axis=1)[list(COLUMNS)]


def _labels(table: pd.DataFrame, codebook: np.ndarray) -> pd.Series:
    ours, theirs = codebook_id(codebook), sorted(set(map(letters, table["codebook"])) - {""})
    if theirs != [ours]:
        raise WoodlibError(
            f"Its labels are for codebook {some_of(theirs) or '(not named)'}, but this run learned "
            f"codebook {ours}, whose codewords are different. Use the images and settings that "
            "the sheet was made with, or run without codeword_labels to get a new sheet."
        )
    labels: dict[int, str] = {}
    faults = []
    numbers = pd.to_numeric(table["codeword"], errors="coerce")
    for row, typed in table.loc[table["anatomy"] != "", "anatomy"].items():
        try:
            if float(numbers[row]) not in range(len(codebook)):
                raise WoodlibError(f"The codeword must be a number from 0 to {len(codebook) - 1}.")
            codeword, meant = int(numbers[row]), tidy_label(typed)
            if labels.setdefault(codeword, meant) != meant:
                raise WoodlibError(f"Codeword {codeword} is {labels[codeword]} above. Keep one.")
        except WoodlibError as error:
            faults.append(f"Row {row}: {error}")
    if faults or not labels:
        raise WoodlibError("\n".join(faults) or "Its anatomy column is empty. Fill in a label.")
    return pd.Series(labels, dtype=object)
