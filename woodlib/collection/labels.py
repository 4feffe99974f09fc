"""From text as it was typed to labels: one spelling each, and none that contradicts another."""

import math
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from woodlib.collection import names
from woodlib.collection.problems import Problem, counted, error, warning
from woodlib.errors import WoodlibError, some_of, suggest
from woodlib.parameters import PLANES

LABELS = ("species", "genus", "family", "tree", "sample", "plane", "um_per_px")
# Not for tree and sample ids: NA may be a collector's initials.
_UNKNOWN = {"", "-", "–", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"}


def each(column: pd.Series, read: Callable[[Any], Any]) -> pd.Series:
    """`read` of every cell, called once for each distinct value."""
    return column.map({value: read(value) for value in column.unique()}).astype(object)


def listed(rows: pd.DataFrame) -> str:
    """Some of these rows, by name and by their number in the manifest."""
    numbers = rows["row"] if "row" in rows else [0] * len(rows)
    pairs = zip(rows["name"], numbers, strict=True)
    return some_of((f"{name} (row {row})" if row else name for name, row in pairs), most=5)


def read_taxa(rows: pd.DataFrame, source: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """Fill species, genus and family. What one row says of a species holds for all its rows."""
    rows = rows.assign(**{label: "" for label in LABELS if label not in rows})
    genus, family = (_spelt_once(each(rows[rank], _known)) for rank in ("genus", "family"))
    typed = pd.Series(list(zip(genus, rows["species"], strict=True)), rows.index, dtype=object)
    whole = {pair: names.full_name(*pair) for pair in set(typed)}
    rows["species"] = _spelt_once(pd.Series([whole[pair] for pair in typed], rows.index))
    problems = []
    if (nameless := each(rows["species"], _known) == "").any():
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
    typed_scale = each(rows["um_per_px"], _known)
    scale = each(typed_scale, _micrometres).astype(float)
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
        for text, some in rows[scale.isna() & (typed_scale != "")].groupby("um_per_px")
    ]
    if 0 < (unscaled := typed_scale == "").sum() < len(rows):
        cause = f"um_per_px is missing for {counted(unscaled.sum(), 'image')}"
        remedy = "They cannot be brought to one scale with the rest. Give it for all or for none."
        problems.append(error(source, f"{cause}: {listed(rows[unscaled])}. {remedy}"))
    ids = {column: each(rows[column], names.tidy) for column in ("tree", "sample")}
    return rows.assign(plane=planes.fillna(""), um_per_px=scale, **ids), problems


def pair_samples(rows: pd.DataFrame) -> pd.Series:
    """A sample for each row. Unnamed images of a tree pair across planes in the rows' order."""
    unnamed = rows[rows["sample"] == ""]
    place = unnamed.groupby(["species", "tree", "plane"]).cumcount() + 1
    mark = "#"
    while any(name.startswith(mark) for name in rows["sample"].unique()):
        mark += "#"
    return rows["sample"].where(rows["sample"] != "", mark + place.astype(str))


def _known(text: str) -> str:
    return "" if names.name_key(text) in _UNKNOWN else text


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
