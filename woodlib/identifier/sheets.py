"""A batch as spreadsheets: the list of specimens that comes in, and the answers that go out."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from woodlib.collection import folder, labels
from woodlib.collection.load import raise_errors
from woodlib.collection.manifest import find_files
from woodlib.collection.names import letters, name_key, natural_order, tidy
from woodlib.collection.spreadsheet import read_spreadsheet
from woodlib.errors import WoodlibError
from woodlib.files import write_table
from woodlib.identifier.batch import Case, Specimen, joined
from woodlib.identifier.looking import Query

COLUMNS = (
    *("specimen", "images", "verdict_rank", "verdict_name", "claim", "claim_result", "also_fit"),
    *("best_species", "probability", "set", "unfamiliar", "summary", "errors", "notes"),
)
_CLAIM_HEADINGS = ("claim", "claims", "claimed", "claimedspecies", "declared", "declaredspecies")


def read_specimens(path: Path) -> list[Specimen]:
    """Each image of a folder is a specimen. In a manifest, the images of a tree are one."""
    if not (manifest := folder.manifest_in(path) if path.is_dir() else path):
        names, problems = folder.list_images(path)
        raise_errors(problems, path)
        if not names:
            raise WoodlibError(f"{path} holds no PNG, JPEG, TIFF, BMP or WebP image.")
        files = [str(path / name) for name in sorted(names, key=natural_order)]
        return [Specimen(file, [Query(file, file, None, None)]) for file in files]

    # A tree id counts within its species, where the manifest is a collection's.
    parts: dict[Any, list[Specimen]] = defaultdict(list)
    for row in _rows(manifest).itertuples():
        query = Query(row.name, row.path, row.plane or None, row.um_per_px or None)
        key = (name_key(row.species), row.tree) if row.tree else row.Index
        name = f"{row.species} {row.tree}".strip() if row.tree else row.name
        parts[key].append(Specimen(name, [query], tidy(row.claim) or None))
    return [joined(some[0].name, some) for some in parts.values()]


def _rows(manifest: Path) -> pd.DataFrame:
    try:
        typed, problems = read_spreadsheet(manifest, ("path",))
    except WoodlibError as error:
        raise WoodlibError(f"{manifest}: {error}") from None
    claims = [
        heading for heading in typed if letters(heading.removesuffix(" (2)")) in _CLAIM_HEADINGS
    ]
    if len(claims) > 1:
        raise WoodlibError(f"{manifest}: Several columns could be the claim: {claims}. Keep one.")
    if typed.empty or (typed["path"] == "").any():
        place = (
            f"Row {typed['path'].eq('').idxmax()} has no path" if len(typed) else "It has no rows"
        )
        raise WoodlibError(f"{manifest}: {place}. Give one row for each image.")
    rows = typed.reindex(columns=["path", *labels.LABELS], fill_value="").astype(object)
    rows = rows.assign(claim=typed[claims[0]] if claims else "", name=rows["path"], row=rows.index)
    rows, _ = labels.clear_placeholders(rows, manifest)
    told = rows["plane"] != ""  # an empty cell is no fault here: the model chooses the plane
    read, faults = labels.read_labels(
        rows.assign(plane=rows["plane"].where(told, "radial")), manifest
    )
    raise_errors([*problems, *faults], manifest)
    found, _ = find_files(read, manifest)  # a file that is not there is named in its answer
    paths = found["path"].where(
        found["path"] != "", [str(manifest.parent / p) for p in rows["path"]]
    )
    return found.assign(path=paths, plane=read["plane"].where(told, "")).fillna({"um_per_px": 0})


def check_replaceable(path: Path) -> None:
    """Refuse a place that holds anything but an earlier table of answers."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise WoodlibError(f"{path}: The answers are written as .csv or .xlsx. Choose such a name.")
    with suppress(WoodlibError, OSError):
        if tuple(read_spreadsheet(path, ())[0].columns[1:]) == COLUMNS[1:]:
            return
    if path.exists():
        raise WoodlibError(f"{path} exists and is not woodlib's answers. Choose another file name.")


def write_answers(cases: Sequence[Case], path: Path) -> None:
    check_replaceable(path)
    rows = []
    for case in cases:
        said, answer = case.as_json(), case.answer
        best: dict[str, Any] = next(iter(said["candidates"]), {})
        claim = said["claim"] or {}
        values = (
            *(case.specimen.name, [query.name for query in case.specimen.queries]),
            *(*said["verdict"].values(), claim.get("name"), claim.get("result"), said["also_fit"]),
            *(best.get("species"), best and round(best["probability"], 3) or None),
            *(said["set"], said["unfamiliar"]),
            " ".join([answer.headline, *answer.findings]) if answer else "Not judged.",
            *(" ".join(case.errors), " ".join(said["notes"])),
        )
        rows.append(["; ".join(one) if isinstance(one, list) else one for one in values])
    write_table(pd.DataFrame(rows, columns=COLUMNS), path)
