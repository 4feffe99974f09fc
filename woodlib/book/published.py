"""The tables that the two papers publish, to stand beside ours."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from woodlib.errors import WoodlibError


def published(paper: str, table: int, what: str = "value") -> pd.DataFrame:
    """Table 2 to 5 of `"rosa"`, or 1 to 3 of `"hwang"`. `what="std"` gives the ± of each cell.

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
