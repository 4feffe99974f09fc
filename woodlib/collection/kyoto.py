"""Kyoto XDD files: HDF5 datasets /Family/Genus/Genus_species/specimen, each (N, H, W)."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woodlib.collection.problems import Problem, error
from woodlib.errors import WoodlibError

SUFFIXES = (".h5", ".hdf5")
MAX_IMAGES = 1_000_000
# The two published sizes. Another could be a crop or a reduction, so its resolution is unknown.
UM_PER_PX = {(900, 900): 2.96, (600, 600): 4.44}
_LAYOUT = "/Family/Genus/Genus_species/specimen, each of shape (images, height, width)"


def read_kyoto(path: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """One row an image, from names and shapes alone: no pixel is read."""
    import h5py

    rows: list[dict[str, Any]] = []
    strays: list[str] = []
    file_path = str(path.resolve())

    def visit(name: str, node: Any) -> None:
        if not isinstance(node, h5py.Dataset):
            return
        if name.count("/") != 3 or node.ndim != 3 or node.dtype.kind not in "uif":
            strays.append(f"{name}, of shape {node.shape},")
            return
        if len(rows) + len(node) > MAX_IMAGES:
            raise WoodlibError(f"It is past the limit of {MAX_IMAGES:,} images. Split it.")
        ranks = ("family", "genus", "species", "tree")
        specimen = dict(zip(ranks, name.split("/"), strict=True))
        specimen |= {"path": file_path, "dataset": name}
        specimen["um_per_px"] = _attribute(node, "um_per_px") or str(
            UM_PER_PX.get(node.shape[1:], "")
        )
        specimen["simulated"] = _attribute(node, "simulated")
        rows.extend(specimen | {"index": at, "name": f"{name}[{at}]"} for at in range(len(node)))

    try:
        with h5py.File(path) as file:
            file.visititems(visit)
    except (OSError, RuntimeError) as fault:
        raise WoodlibError(
            f"It cannot be read as HDF5 ({fault}). If a download was cut short, fetch it again."
        ) from None
    if not rows:
        raise WoodlibError(f"It holds no images. Datasets must be {_LAYOUT}.")
    problems = [error(path, f"{name} does not fit. Datasets must be {_LAYOUT}.") for name in strays]
    table = pd.DataFrame(rows, dtype=object)
    return (table if any(table["simulated"]) else table.drop(columns="simulated")), problems


def _attribute(node: Any, name: str) -> str:
    """An attribute as text, from the dataset or else the nearest group above it."""
    while name not in node.attrs and node.name != "/":
        node = node.parent
    return " ".join(np.ravel(node.attrs.get(name, "")).astype(str))
