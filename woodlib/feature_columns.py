"""Which columns of a table of text are features, and the numbers that they hold."""

import math
import re
from collections import defaultdict

import numpy as np
import pandas as pd

from woodlib.collection.names import HEADINGS, letters
from woodlib.collection.problems import counted
from woodlib.errors import WoodlibError, some_of

_GAPS = {"", "-", "–", ".", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"}
_WORDS = dict.fromkeys(_GAPS, math.nan) | {"true": 1, "yes": 1, "false": 0, "no": 0}
_ID_HEADING = re.compile(
    r"(row|record|serial|obs|species|sp|taxon|genus|(sub)?family|class|label|target|group|tree|"
    r"sample|specimen|individual|voucher|accession|xylarium|collection|collector|catalog(ue)?|"
    r"slide|image|scan|replicate|batch|piece|tile|fold|split|year|date)?"
    r"s?(id|no|nr|num|number|index|idx|code|label|fold)?|unnamed0"
)
_ENDS_IN_ID = re.compile(r"([\W_][Ii][Dd]|[a-z]I[Dd])$")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_FEWEST_TO_TELL = 8  # fewer values may count up, or all differ, by chance


def feature_columns(cells: pd.DataFrame, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The features among `cells`, and notes on the other columns. `rows` has their labels."""
    names = [name for name in cells.columns if name not in HEADINGS]
    ids = [name for name in names if _names_an_id(name)]
    left_out = defaultdict(list, {"their headings name labels or ids": ids} if ids else {})
    cells = cells[names].drop(columns=ids)
    marks, features = _decimal_marks(cells), {}
    for name in cells.columns:
        values = _numbers(cells[name], marks)
        if values is None:
            left_out["they hold text"].append(name)
        elif values.isna().all():
            left_out["they are empty"].append(name)
        elif counts := _what_it_counts(values.sort_index(), rows):
            left_out[f"they number the {counts}"].append(name)
        else:
            features[name] = values
    notes = [
        f"These columns are not scored, as {why}: {some_of(n)}." for why, n in left_out.items()
    ]
    if not features:
        raise WoodlibError(" ".join(["The table has no column of features.", *notes]))
    table = pd.DataFrame(features)
    if (blank := table.isna().all(axis=1)).any():
        raise WoodlibError(f"Row {blank.idxmax()} has no number. Fill it in, or delete it.")
    summary = f"The table gives {counted(table.shape[1], 'feature')}: {some_of(table, 5)}."
    if gaps := int(table.isna().to_numpy().sum()):
        summary += f" It has {counted(gaps, 'gap')}, to be filled inside each training fold."
    if copies := int(table.duplicated().sum()):
        summary += f" It repeats {counted(copies, 'row')} exactly: copies would raise the score."
    return table, [summary, *notes]


def _names_an_id(heading: str) -> bool:
    plain = letters(heading)
    if heading == "column 1":  # a first column without a heading, as R and pandas write row names
        return True
    return bool((len(plain) > 1 and _ID_HEADING.fullmatch(plain)) or _ENDS_IN_ID.search(heading))


def _decimal_marks(cells: pd.DataFrame) -> set[str]:
    """The signs that some cell shows to be a decimal mark: 7,5 does, and 1,250 does not."""
    texts = cells.to_numpy().ravel()
    if not any("," in text for text in texts):
        return {"."}
    marks: set[str] = set()
    for text in set(texts):
        if grouped := _GROUPED.fullmatch(text):
            marks.update((grouped[3] or "")[:1])
        elif plain := re.fullmatch(r"[-+]?\d*([.,])\d+([eE][-+]?\d+)?", text):
            marks.add(plain[1])
    return marks


def _number(text: str, marks: set[str]) -> float | None:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    text = " ".join(text.replace("−", "-").split())
    if grouped := _GROUPED.fullmatch(text):
        if grouped[1] == "," and len(marks) != 1:
            return None
        if grouped[1] not in (marks or {"."}):
            text = text.replace(grouped[1], "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in text else None


def _numbers(column: pd.Series, marks: set[str]) -> pd.Series | None:
    """The numbers of a column, with NaN for a gap. None if it is a column of words."""
    read = {text: _number(text, marks) for text in column.unique()}
    if not (unread := [text for text, value in read.items() if value is None]):
        return column.map(read).astype(float)
    filled = column[~column.str.lower().isin(_GAPS)]
    if filled.str.fullmatch(r"[-+<>~]?[\d\s.,'–-]+\D{0,4}").mean() < 0.5:
        return None
    raise WoodlibError(
        f"Row {(column == unread[0]).idxmax()} has {unread[0]!r} in the column {column.name!r}, "
        "which is not clearly one number. Write it as 1250 or 1.25, leave the cell empty, or "
        "delete the column."
    )


def _what_it_counts(values: pd.Series, rows: pd.DataFrame) -> str | None:
    """An id often follows the species, and would earn a score that no wood has earned."""
    if not (values == values.round()).all():
        return None
    distinct, steps = values.nunique(), np.diff(values)
    unbroken = values.max() - values.min() + 1 == distinct == len(values)
    if distinct >= _FEWEST_TO_TELL and (unbroken or (steps > 0).all()):
        return "rows"
    units = {"species": (["species"], 3), "trees": (["species", "tree"], _FEWEST_TO_TELL)}
    for name, (columns, fewest) in units.items():
        unit = rows.groupby(columns, dropna=False).ngroup()
        one_each = fewest <= distinct == unit.nunique() < len(rows)
        if one_each and (values.groupby(unit).nunique() == 1).all():
            return name
    return None
