"""From text as it was typed to labels: one spelling each, and none that contradicts another."""

import math
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from woodlib.collection import names
from woodlib.collection.problems import Problem, error, warning
from woodlib.errors import WoodlibError, some_of, suggest
from woodlib.parameters import PLANES

LABELS = ("species", "genus", "family", "tree", "sample", "plane", "um_per_px")
# What people and spreadsheets put where they have no value, as `names.letters` leaves it.
_PLACEHOLDER = re.compile(
    "|na|nan|nat|nd|nil|none|null|sn|tba|tbd|unkn?|unknown|unrecorded|unspecified|missing|indet"
    "|no(id|data)|not(known|given|available|applicable|recorded)"
    "|inconnu|unbekannt|desconocido|desconhecido|不明|未知"
)
_CELL_ERROR = re.compile(r"#(\D+[!?]|DIV/0!|N/?[ABDV]|N/A N/A)", re.IGNORECASE)
# As Excel writes months: never in capitals, which leaves MAR-12 to its collector.
_MONTH = (
    r"(?=.[a-zäéû])(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mrz|mär|mai|okt|dez|ene|abr"
    r"|ago|dic|fev|set|out|janv|févr|mars|avr|juin|juil|août|sept|déc)\.?"
)
_MANGLED = re.compile(
    rf"\d\d?[-/. ]+{_MONTH}([-/ ]\d{{2,4}})?|{_MONTH}[- ]\d\d|\d+月\d+日|(\S+ )?\d\d?:\d\d:\d\d"
    r"|\d[.,]\d+E\+?\d\d|\dE\+\d\d"
)
_DATE = re.compile(r"[0-3]?\d([-/.])[0-3]?\d\1(19|20)\d\d|(19|20)\d\d([-/])[01]?\d\4[0-3]?\d")


def each(column: pd.Series, read: Callable[[Any], Any]) -> pd.Series:
    """`read` of every cell, called once for each distinct value."""
    return column.map({value: read(value) for value in column.unique()}).astype(object)


def listed(rows: pd.DataFrame) -> str:
    """Some of these rows, by name and by their number in the manifest."""
    numbers = rows["row"] if "row" in rows else [0] * len(rows)
    pairs = zip(rows["name"], numbers, strict=True)
    return some_of((f"{name} (row {row})" if row else name for name, row in pairs), most=5)


def clear_placeholders(rows: pd.DataFrame, source: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """Empty each cell that only says that there is no value."""
    rows, problems = rows.copy(), []
    for column in rows.columns.difference(["path", "name", "dataset", "index", "row"]):
        void = each(rows[column], _is_placeholder).astype(bool)
        if void.any() and column in ("tree", "sample"):  # elsewhere it could pass for nothing else
            words = some_of(map(repr, rows[column][void].unique()))
            cause = f"A {column} id of {words} is read as missing: see {listed(rows[void])}."
            problems.append(warning(source, f"{cause} If it is a real id, add a number to it."))
        rows.loc[void, column] = ""
    return rows, problems


def read_taxa(rows: pd.DataFrame, source: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """Fill species, genus and family. What one row says of a species holds for all its rows."""
    rows = rows.assign(**{label: "" for label in LABELS if label not in rows})
    genus, family = (_spelt_once(rows[rank]) for rank in ("genus", "family"))
    typed = pd.Series(list(zip(genus, rows["species"], strict=True)), rows.index, dtype=object)
    whole = {pair: names.full_name(*pair) for pair in set(typed)}
    rows["species"] = _spelt_once(pd.Series([whole[pair] for pair in typed], rows.index))
    problems = []
    if (nameless := rows["species"] == "").any():
        cause = f"There is no species for {listed(rows[nameless])}."
        problems.append(
            error(source, f"{cause} Name the species of every image, or take those out.")
        )
    rows = rows.assign(genus=genus, family=family)[~nameless]
    rows["genus"] = _spread(rows, "species", "genus", source, problems)
    rows["genus"] = _spelt_once(
        rows["genus"].where(rows["genus"] != "", each(rows["species"], names.genus_of))
    )
    rows["family"] = _spread(rows, "genus", "family", source, problems)
    return rows, problems


def keep_family(
    rows: pd.DataFrame, family: str, source: Path
) -> tuple[pd.DataFrame, list[Problem]]:
    families = sorted(set(rows["family"]) - {""})
    chosen = [name for name in families if names.name_key(name) == names.name_key(family)]
    if not chosen:
        remedy = "It names no families. Add a family column, or do without the family setting."
        raise WoodlibError(
            f"It has no family {family!r}. {suggest(family, families) if families else remedy}"
        )
    unplaced = sorted(set(rows["species"][rows["family"] == ""]))
    note = f"Left out, since their family is not given: {some_of(unplaced)}."
    return rows[rows["family"] == chosen[0]], [warning(source, note)] if unplaced else []


def read_labels(rows: pd.DataFrame, source: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """Read the tree, sample, plane and resolution."""
    planes = each(rows["plane"], names.planes_of(rows["plane"]).get)
    if set(planes.dropna()) <= {"transverse"}:
        planes = planes.where(rows["plane"] != "", "transverse")
    scale = each(rows["um_per_px"], _micrometres).astype(float)
    problems = [
        error(
            source,
            (f"{text!r} is no plane" if text else "There is no plane")
            + f" for {listed(some)}. Write {', '.join(PLANES)}, or TS, TLS, RLS.",
        )
        for text, some in rows[planes.isna()].groupby("plane")
    ]
    problems += [
        error(source, f"um_per_px is {text!r} for {listed(some)}. Give a number such as 2.94.")
        for text, some in rows[scale.isna() & (rows["um_per_px"] != "")].groupby("um_per_px")
    ]
    ids = {column: each(rows[column], names.tidy) for column in ("tree", "sample")}
    for column, typed in ids.items():
        mangled = each(typed, _MANGLED.fullmatch).notna()
        # Whole dates on every row are how the owner names things.
        if not ((dates := each(typed, _DATE.fullmatch).notna()) | (typed == "")).all():
            mangled |= dates
        problems += [
            error(
                source,
                f"The {column} is {text!r} for {listed(some)}: a spreadsheet has made a date or a "
                "rounded number of the id. Format the column as text, and type the id again.",
            )
            for text, some in rows[mangled].groupby(column)
        ]
    return rows.assign(plane=planes.fillna(""), um_per_px=scale, **ids), problems


def pair_samples(rows: pd.DataFrame) -> pd.Series:
    """A sample for each row. Unnamed images of a tree pair across planes in the rows' order."""
    unnamed = rows[rows["sample"] == ""]
    place = unnamed.groupby(["species", "tree", "plane"]).cumcount() + 1
    mark = "#"
    while any(name.startswith(mark) for name in rows["sample"].unique()):
        mark += "#"
    return rows["sample"].where(rows["sample"] != "", mark + place.astype(str))


def _is_placeholder(text: str) -> bool:
    """Whether a cell says that its value is unknown.

    >>> [_is_placeholder(text) for text in ("n/a", "??", "#REF!", "NA 12", "#1")]
    [True, True, True, False, False]
    """
    return bool(
        text and (_PLACEHOLDER.fullmatch(names.letters(text)) or _CELL_ERROR.fullmatch(text))
    )


def _spelt_once(column: pd.Series) -> pd.Series:
    return column.map(names.one_spelling(column.tolist())).astype(object)


def _spread(
    rows: pd.DataFrame, lower: str, higher: str, source: Path, problems: list[Problem]
) -> pd.Series:
    """For each row, the one `higher` rank that is given anywhere for its `lower` rank."""
    given = rows[rows[higher] != ""].drop_duplicates([lower, higher])
    for name, some in given[given.duplicated(lower, keep=False)].groupby(lower):
        ranks = {"genus": "genera", "family": "families"}[higher]
        cause = f"The {lower} {name} is in {len(some)} {ranks}, {' and '.join(some[higher])}"
        remedy = f"Give it one {higher}, or correct the {lower} in a column of that name."
        problems.append(error(source, f"{cause}: see {listed(some)}. {remedy}"))
    known = dict(zip(given[lower], given[higher], strict=True))
    return each(rows[lower], lambda name: known.get(name, ""))


def _micrometres(text: str) -> float:
    """A positive number with a decimal point or comma, and perhaps its unit. Otherwise NaN."""
    text = unicodedata.normalize("NFKC", text)
    number = re.sub(r"\s*([μu]m|microns?)(\s*(/|per)\s*(px|pixel))?$", "", text, flags=re.I)
    try:
        value = float(number.replace(",", "."))
    except ValueError:
        return math.nan
    return value if 0 < value < math.inf else math.nan
