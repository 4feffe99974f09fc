"""A researcher's own table of numbers as a `FeatureTable`: embeddings, spectra or characters."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from woodlib.collection import Collection, labels
from woodlib.collection.names import column_of, natural_order, tidy
from woodlib.collection.problems import Problem, counted, errors_in
from woodlib.collection.spreadsheet import read_spreadsheet
from woodlib.collection.table import SAMPLE
from woodlib.errors import WoodlibError, some_of
from woodlib.feature_columns import feature_columns
from woodlib.features.table import FeatureTable
from woodlib.models.discriminant import Discriminant
from woodlib.parameters import PLANES

_LABELS = ["species", "genus", "family", "tree", "sample", "plane"]


def shrunken_lda(shrinkage: float = 0.3) -> Pipeline:
    """The classifier for a table: gaps get the training rows' mean, then LDA with shrinkage."""
    fill = SimpleImputer(keep_empty_features=True)
    return make_pipeline(fill, StandardScaler(), Discriminant(shrinkage=shrinkage))


def features_from_frame(frame: pd.DataFrame, collection: Collection | None = None) -> FeatureTable:
    """A `FeatureTable` of the columns of numbers in `frame`, for `predict`.

    With a collection, the column `path` names each row's image. Without one, `frame` has
    `species` and `tree` itself. Labels, ids and text are no features: `notes` lists them.

    >>> frame = pd.DataFrame({"species": list("aabb"), "tree": [1, 2, 1, 2], "µm": [9, 8, 3, 4.5]})
    >>> features_from_frame(frame).X.ravel().tolist()
    [9.0, 8.0, 3.0, 4.5]
    """
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = pd.Index([column_of(str(name)) or str(name) for name in frame.columns])
    if names.has_duplicates:
        raise WoodlibError(f"Two columns count as {names[names.duplicated()][0]!r}. Rename one.")
    if (key := "species" if collection is None else "path") not in names:
        raise WoodlibError(f"The table has no column {key!r}. Add one.")
    cells = frame.astype(object).map(_as_text).astype(object).set_axis(names, axis=1)
    return _table(cells.set_axis(range(1, len(cells) + 1)), collection, Path.cwd(), None)


def read_features(
    path: Path, collection: Collection | None = None, family: str | None = None
) -> FeatureTable:
    """`features_from_frame` for a .csv, .tsv or .xlsx file."""
    try:
        cells, problems = read_spreadsheet(path, ("species" if collection is None else "path",))
        # A heading that resembles a label's is a feature here, and not a slip.
        notes = _messages([one for one in problems if not one.message.startswith("Column ")])
        table = _table(cells, collection, path.parent, family)
    except (WoodlibError, OSError) as fault:
        raise WoodlibError(f"{path}: {getattr(fault, 'strerror', fault)}") from None
    return replace(table, notes=(*notes, *table.notes))


def _as_text(value: Any) -> str:
    if not pd.api.types.is_scalar(value) and not isinstance(value, os.PathLike):
        raise WoodlibError("A cell holds several values. Give each feature a column of its own.")
    return "" if pd.isna(value) else re.sub(r"(?<=\d)\.0$", "", str(value).strip())


def _messages(problems: list[Problem]) -> list[str]:
    if errors := errors_in(problems):
        raise WoodlibError("\n".join(error.message for error in errors[:10]))
    return [problem.message for problem in problems]


def _table(
    cells: pd.DataFrame, collection: Collection | None, folder: Path, family: str | None
) -> FeatureTable:
    if cells.empty:
        raise WoodlibError("The table has no rows.")
    if collection is None:
        rows, notes = _own_labels(cells, family)
    else:
        rows, notes = _joined(cells, collection, folder)
    numbers, remarks = feature_columns(cells.loc[rows.index], rows)

    # The rows of one sample are its tiles, and its planes stand side by side.
    rows["tile"] = rows.groupby([*SAMPLE, "plane"], dropna=False).cumcount()
    places = [*SAMPLE, "tile"]
    wide = rows.drop_duplicates(places).sort_values(places, ignore_index=True)
    wide = wide[["species", "genus", "family", "tree", "sample", "tile", *{"piece"} & {*rows}]]
    views = {}
    for plane in [name for name in (*PLANES, "table") if name in set(rows["plane"])]:
        own = rows.loc[rows["plane"] == plane, [*places, "name"]].reset_index(names="row")
        found = wide[places].merge(own, "left", places)
        wide[plane], views[plane] = found["name"], numbers.reindex(found["row"]).to_numpy(float)
    if "simulated" in cells and cells["simulated"].str.lower().isin(["true", "yes", "1"]).any():
        wide["simulated"] = True
    return FeatureTable(wide, views, dict.fromkeys(views), "whole", {}, (*notes, *remarks))


def _own_labels(cells: pd.DataFrame, family: str | None) -> tuple[pd.DataFrame, list[str]]:
    source = Path()  # the caller names the file
    rows = cells.reindex(columns=_LABELS, fill_value="").astype(object)
    rows, notes = rows.assign(name="row " + rows.index.astype(str)), []
    narrowing = [lambda rows, source: labels.keep_family(rows, family, source)] if family else []
    for step in (labels.clear_placeholders, labels.read_taxa, *narrowing, labels.read_labels):
        rows, problems = step(rows, source)
        notes += _messages(problems)
    if "piece" in cells and all(cells["piece"]):  # as `woodlib features` writes it
        rows["piece"] = cells["piece"]
    rows["sample"] = labels.pair_samples(rows)
    rows = rows.assign(plane=rows["plane"] if "plane" in cells else "table").astype("str")
    known = {name: rows[name].mask(rows[name] == "") for name in ("family", "tree")}
    return rows.assign(**known), notes


def _joined(
    cells: pd.DataFrame, collection: Collection, folder: Path
) -> tuple[pd.DataFrame, list[str]]:
    """The labels of each row's image, by its name in the collection or by its path."""
    images = collection.table

    def key(path: object) -> str:
        return os.path.normpath(tidy(str(path)).replace("\\", "/"))

    known: dict[str, int] = {}
    for names in (images["name"].map(key), images["path"].map(key)):
        for spelt in (names, names.str.casefold()):
            known = {name: at for at, name in spelt.drop_duplicates(keep=False).items()} | known

    def find(text: str) -> int | None:
        tried = [key(text), key((folder / text).absolute()), key(Path(text).absolute())]
        return next((known[k] for k in (*tried, *map(str.casefold, tried)) if k in known), None)

    found = cells["path"].map(find)
    if found.isna().all():
        raise WoodlibError(
            f"No path in it, such as {cells['path'].iloc[0]!r}, is an image of "
            f"{collection.source}. Write them as {images['name'].iloc[0]!r}."
        )
    tiles = cells.get("tile", pd.Series("", cells.index))
    if (again := found.notna() & pd.concat([found, tiles], axis=1).duplicated()).any():
        raise WoodlibError(
            f"Row {again.idxmax()} repeats the path {cells['path'][again].iloc[0]!r}. Keep one row "
            "an image, or number its rows in a column 'tile'."
        )
    lost = {
        "row": ("no usable image", cells["path"][found.isna()].map(repr)),
        "image": ("no row in the table", images["name"][~images.index.isin(found)]),
    }
    notes = [
        f"Left out, having {lack}: {counted(len(some), what)} ({some_of(some, 5)})."
        for what, (lack, some) in lost.items()
        if len(some)
    ]
    found = found[tiles.map(natural_order).sort_values(kind="stable").index].dropna().astype(int)
    return images.loc[found, [*_LABELS, "piece", "name"]].set_axis(found.index), notes
