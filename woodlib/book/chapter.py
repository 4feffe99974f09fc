"""What a chapter opens with: its parameters, its collection, and a page to show results on."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from IPython import get_ipython

from woodlib.book.cells import Guard
from woodlib.book.page import Page
from woodlib.collection import Collection, load_collection
from woodlib.crossval import allow_few_rows
from woodlib.errors import WoodlibError, some_of
from woodlib.evaluation import split_faults
from woodlib.parameters import HELP, Parameters
from woodlib.plots.theme import use_theme


def open_chapter(name: str, namespace: Mapping[str, Any]) -> Page:
    """Check a notebook's parameters, load its collection, and say which data the page runs on.

    `name` is the notebook's file name without its ending, and `namespace` its `globals()`.
    """
    try:
        parameters, collection = open_collection(Parameters.from_mapping(_settings(namespace)))
    except WoodlibError as error:
        lines = str(error).splitlines()
        # IPython shows these lines in place of a traceback.
        error._render_traceback_ = lambda: lines  # type: ignore[attr-defined]
        raise
    use_theme()
    page = Page(name, parameters, collection)
    page.introduce()
    if shell := get_ipython():
        Guard(shell, page.missing)
        allow_few_rows()
    return page


def open_collection(parameters: Parameters) -> tuple[Parameters, Collection]:
    """The collection that the book runs on, and the parameters with `data` filled in."""
    data = parameters.data or os.environ.get("WOODLIB_DATA")
    if not data:
        from woodlib.simulate import simulated_collection

        data = simulated_collection()
    parameters = parameters.but(data=data)
    assert parameters.data is not None
    collection = load_collection(
        parameters.data, family=parameters.family, n_jobs=parameters.n_jobs
    )
    if parameters.planes:
        if absent := [plane for plane in parameters.planes if plane not in collection.planes]:
            raise WoodlibError(
                f"{data} has no {' or '.join(absent)} images. "
                f"Choose planes from: {', '.join(collection.planes)}."
            )
        collection = collection.subset(collection.table["plane"].isin(parameters.planes))
    for name in parameters.species_pair or ():
        if name not in collection.species:
            nearest = get_close_matches(name, collection.species, n=5, cutoff=0)
            raise WoodlibError(
                f"species_pair: {data} has no species {name!r}. "
                f"The nearest names are {some_of(nearest)}."
            )
    if parameters.split and (fault := split_faults(collection, parameters).get(parameters.split)):
        raise WoodlibError(f"split cannot be {parameters.split!r} for {data}. {fault}")
    return parameters, collection


def _settings(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, and any other name that the cell of parameters or papermill's cell sets.

    papermill injects a misspelt name with no more than a warning.
    """
    cells = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters")]
    latest = {cell.startswith("# Parameters\n"): cell for cell in cells}  # papermill's, or not
    assigned = re.findall(r"^(\w+) *=", "\n".join(latest.values()), re.MULTILINE)
    return {name: namespace[name] for name in (*HELP, *assigned) if name in namespace}
