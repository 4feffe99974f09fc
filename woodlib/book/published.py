"""The tables that the two papers publish, to stand beside ours."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from woodlib.errors import WoodlibError
from woodlib.evaluation import Predictions


def published(paper: str, table: int | str, what: str = "value") -> pd.DataFrame:
    """Table 2 to 5 of `"rosa"`, or 1 to 3 of `"hwang"`. `what="std"` gives the ± of each cell.

    The table `"discussion"` has the errors that the Discussion of `"rosa"` counts.

    >>> float(published("rosa", 3).loc["quarters", "MVRF"])
    0.95
    >>> published("hwang", 2).loc[1].tolist()[-1]
    'CC-V&R'
    """
    cells = pd.read_csv(Path(__file__).with_name("published.csv"), comment="#", dtype=str)
    cells = cells[(cells["paper"] == paper) & (cells["table"] == str(table))]
    if cells.empty:
        raise WoodlibError(f"There is no table {table} of {paper!r}: rosa has 2-5, and hwang 1-3.")
    wide = cells.pivot(index="row", columns="column", values=what)
    wide = wide.loc[cells["row"].unique(), cells["column"].unique()].reset_index()
    for name in wide:
        with suppress(ValueError):  # a column of words stays text
            wide[name] = pd.to_numeric(wide[name])
    return wide.set_index("row").rename_axis(index=None, columns=None)


def beside_published(
    results: Mapping[tuple[str, str], Predictions], table: int, models: Sequence[str]
) -> pd.DataFrame:
    """Accuracy ± std of `results`, keyed by tiling and model, over those of the first paper's."""
    values, spreads = published("rosa", table), published("rosa", table, "std")
    rows = {}
    for tiling in values.index:
        rows[tiling, "here"] = {
            model: f"{one.accuracy:.2f} ± {one.fold_std:.2f}"
            for (its_tiling, model), one in results.items()
            if its_tiling == tiling
        }
        rows[tiling, "published"] = {
            model: f"{values.loc[tiling, model]:.2f} ± {spreads.loc[tiling, model]:.2f}"
            for model in values
        }
    index = pd.MultiIndex.from_tuples(rows, names=["tiling", "figures"])
    return pd.DataFrame(rows.values(), index).reindex(columns=list(dict.fromkeys(models)))
