"""The arguments and options that commands share.

Parameters arrive as text, so that `Parameters` alone validates them.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

from woodlib.parameters import HELP, Parameters


def _option(name: str, metavar: str) -> Any:
    return typer.Option(f"--{name.replace('_', '-')}", help=HELP[name], metavar=metavar)


Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A folder, a manifest, or a Kyoto .h5 file.")
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write into.")]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]

Seed = Annotated[str | None, _option("seed", "N")]
NJobs = Annotated[str | None, _option("n_jobs", "N")]
Family = Annotated[str | None, _option("family", "NAME")]
Planes = Annotated[str | None, _option("planes", "LIST")]
Resolution = Annotated[str | None, _option("resolution", "UM_PER_PX")]
Crop = Annotated[str | None, _option("crop", "MARGINS")]
Folds = Annotated[str | None, _option("folds", "N")]
KTrees = Annotated[str | None, _option("k_trees", "N")]
Augment = Annotated[str | None, _option("augment", "NAME")]
LpqWindow = Annotated[str | None, _option("lpq_window", "N")]
ForestSize = Annotated[str | None, _option("forest_size", "N")]
CodebookSize = Annotated[str | None, _option("codebook_size", "N")]
GroupName = Annotated[str | None, _option("group_name", "WORD")]


def parameters_among(arguments: dict[str, Any]) -> Parameters:
    """The parameters among a command's arguments: call it with `locals()`."""
    return Parameters(**{name: value for name, value in arguments.items() if name in HELP})
