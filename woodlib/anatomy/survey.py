"""Measuring many files: the tables and the outline pictures of `woodlib measure`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from woodlib.anatomy.characters import Vessels, iawa_numbers
from woodlib.anatomy.measurement import CHARACTERS, measure
from woodlib.anatomy.outlines import outlined
from woodlib.collection.folder import list_images, manifest_in
from woodlib.collection.load import TRUE, list_collection
from woodlib.errors import WoodlibError
from woodlib.files import publishing, write_csv
from woodlib.imagefile import SUFFIXES, ImageSource
from woodlib.images import crop_box
from woodlib.parallel import better_in_threads, run_all
from woodlib.parameters import Parameters
from woodlib.screening.marks import wood_box
from woodlib.screening.scale import stated_scale

FILES = ("vessels.csv", "images.csv", "trees.csv", "outlines")
_NUMBERS = [name for name in CHARACTERS if name != "porosity"]


@dataclass(frozen=True)
class Survey:
    """For each image: its labels and characters, and its vessels."""

    entries: list[dict[str, Any]]
    vessels: list[Vessels]

    def by_image(self) -> pd.DataFrame:
        table = pd.DataFrame(self.entries).astype(dict.fromkeys(_NUMBERS, float))
        reasons = ["; ".join(dict.fromkeys(some.values())) for some in table["reasons"]]
        return table.assign(iawa=table["iawa"].map(_spaced), reasons=reasons)

    def by_vessel(self) -> pd.DataFrame:
        tables = [pd.DataFrame(vessels._asdict()) for vessels in self.vessels if len(vessels.x)]
        paths = [
            entry["path"] for entry, v in zip(self.entries, self.vessels, strict=True) if len(v.x)
        ]
        if not tables:
            return pd.DataFrame(columns=["path", *Vessels._fields])
        return pd.concat(tables, keys=paths, names=["path"]).reset_index("path")

    def by_tree(self) -> pd.DataFrame:
        """The means of each tree's images, and their commonest porosity."""
        rows = []
        for (species, tree), images in self.by_image().groupby(["species", "tree"], sort=False):
            means = images[_NUMBERS].mean().dropna().to_dict()
            means["porosity"] = next(iter(images["porosity"].mode()), None)
            counts = len(images), images["vessel_diameter"].count(), images["simulated"].any()
            values = (means.get(name) for name in CHARACTERS)
            rows.append((species, tree, *counts, *values, _spaced(iawa_numbers(**means))))
        labels = ["species", "tree", "images", "measured", "simulated"]
        return pd.DataFrame(rows, columns=[*labels, *CHARACTERS, "iawa"])

    def as_text(self) -> str:
        table = self.by_image()[["path", *CHARACTERS[:6], "iawa"]].replace({None: np.nan})
        table.columns = [
            "path",
            "µm",
            "per mm²",
            "fraction",
            "solitary",
            "porosity",
            "rays/mm",
            "IAWA",
        ]
        notes = [
            f"- {entry['path']}: {reason}"
            for entry in self.entries
            for reason in dict.fromkeys(map(entry["reasons"].get, CHARACTERS[:6]))
            if reason
        ]
        shown = table.to_string(index=False, na_rep="-", float_format="{:.2f}".format)
        return "\n".join([shown, "", *notes]).rstrip()


def survey(paths: Sequence[Path], um_per_px: float | None, parameters: Parameters) -> Survey:
    """Measure each transverse image, and write the results if `parameters.out` is set."""
    if um_per_px is not None and not 0 < um_per_px < np.inf:
        raise WoodlibError(f"um_per_px cannot be {um_per_px}. Give a positive number, as in 2.94.")
    rows = [row for path in paths for row in _images_in(path.expanduser(), parameters.out)]
    for number, row in enumerate(rows, 1):
        if not row.get("um_per_px", 0) > 0:
            row["um_per_px"] = um_per_px or stated_scale(row["path"])
        stem = re.sub(r"[^\w-]+", "_", Path(row["name"]).stem)[:50]
        row["outline"] = f"outlines/{number:04}-{stem}.png"  # numbered, as names may repeat
    if parameters.out is None:
        return _measure_all(rows, parameters, None)
    with publishing(parameters.out, FILES) as draft:
        (draft / "outlines").mkdir()
        found = _measure_all(rows, parameters, draft)
        images = found.by_image().assign(outline=[row["outline"] for row in rows])
        for name, table in zip(FILES, (found.by_vessel(), images, found.by_tree()), strict=False):
            write_csv(table.round(4), draft / name)
    return found


def _images_in(path: Path, out: Path | None) -> list[dict[str, Any]]:
    if path.suffix.lower() in SUFFIXES and not path.is_dir():
        return [{"path": str(path), "name": str(path)}]
    names = list_images(path)[0] if path.is_dir() and not manifest_in(path) else []
    if any("/" not in name for name in names):  # a collection's images lie in species folders
        ours = out and out.resolve() / "outlines"
        files = [path / name for name in names if (path / name).resolve().parent != ours]
        return [{"path": str(file), "name": str(file)} for file in files]
    rows = list_collection(path).query("plane == 'transverse'")
    if rows.empty:
        raise WoodlibError(f"{path} has no transverse image. Vessels are measured in that plane.")
    return rows.to_dict("records")


def _measure_all(rows: list[dict[str, Any]], parameters: Parameters, draft: Path | None) -> Survey:
    one = partial(_measure_one, crop=parameters.crop, draft=draft)
    here = better_in_threads(len(rows), one)
    results = run_all(one, rows, parameters.n_jobs, "Measuring", threads=here, batch=8)
    return Survey([entry for entry, _ in results], [vessels for _, vessels in results])


def _measure_one(
    row: dict[str, Any], crop: Sequence[float] | None, draft: Path | None
) -> tuple[dict[str, Any], Vessels]:
    source = ImageSource(row["path"], row.get("dataset", ""), row.get("index", 0))
    image = source.levels()[0]
    down, across = crop_box(image.shape, crop) if crop else wood_box(image)
    if not image[down, across].size:
        raise WoodlibError(f"{source}: crop leaves nothing of it. Give smaller margins.")
    found = measure(image[down, across], row["um_per_px"])
    if draft:
        picture = outlined(source.read_colour()[down, across], found)
        (draft / row["outline"]).write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
    labels = {name: row.get(name) or None for name in ("species", "tree", "um_per_px")}
    labels["simulated"] = row.get("simulated", "").lower() in TRUE
    vessels = found.vessels._replace(
        x=found.vessels.x + across.start, y=found.vessels.y + down.start
    )
    return {"path": row["name"], **labels, **found.as_dict()}, vessels


def _spaced(numbers: list[int] | None) -> str:
    return " ".join(map(str, numbers or []))
