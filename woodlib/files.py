"""Writing files so that none is left half-written, and none of the user's is lost."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from woodlib.errors import WoodlibError, some_of

if TYPE_CHECKING:
    import pandas as pd

_LEDGER = ".woodlib-files.json"
_FORMULA = re.compile(r"'*\s*[=+\-@]")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_own_page(path: Path, generator: str, kind: str) -> None:
    """Refuse a place that holds anything but a web page whose head names this `generator`."""
    if path.is_file():
        with path.open(encoding="utf-8", errors="replace") as file:
            if f'content="{generator}"' in file.read(200):
                return
    if path.exists():
        raise WoodlibError(f"{path} exists and is not {kind}. Choose another file name.")


def as_spreadsheet_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def from_spreadsheet_text(text: str) -> str:
    """Undo `as_spreadsheet_text`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write the columns of `table`, without its index, as text that spreadsheets keep as text."""
    safe = table.rename(columns=as_spreadsheet_text)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(as_spreadsheet_text)
    with atomic(path) as draft:
        safe.to_csv(draft, index=False, encoding="utf-8")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As `write_csv`, or as a workbook if `path` ends in .xlsx."""
    if path.suffix.lower() != ".xlsx":
        return write_csv(table, path)
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    workbook = openpyxl.Workbook()
    sheet = workbook.worksheets[0]
    for row, values in enumerate([table.columns, *table.astype(object).to_numpy()], 1):
        for column, value in enumerate(values, 1):
            if isinstance(value, str):  # typed as text, so that =1+1 and #N/A stay what they are
                sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)).data_type = "s"
            elif value == value:
                sheet.cell(row, column, value)
    with atomic(path) as draft:
        workbook.save(draft)


@contextmanager
def publishing(out: Path, names: Iterable[str]) -> Iterator[Path]:
    """An empty folder to fill with the files and folders `names`, to replace those in `out`.

    After an error `out` is as it was. A ledger in `out` records what woodlib wrote, so that
    other files stay where they are, and a result that the user edited is kept beside the new one.
    """
    from filelock import FileLock

    names = list(names)
    if out.exists() and not out.is_dir():
        raise WoodlibError(f"{out} is a file. Give a folder for the results.")
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".woodlib-lock"):
        ours = _read_ledger(out, names)
        _refuse_foreign(out, set(names) - {name.split("/")[0] for name in ours})
        work = out / ".woodlib-draft"
        _finish_swap(work / "old", out)
        shutil.rmtree(work, ignore_errors=True)
        try:
            (work / "new").mkdir(parents=True)
            yield work / "new"
            _swap_in(work, out, names, ours)
        finally:
            _finish_swap(work / "old", out)
            shutil.rmtree(work, ignore_errors=True)


def altered(out: Path, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Among `names` in `out`: the files that are not as woodlib wrote them, and those now gone."""
    ours, found = _read_ledger(out, names), _digests(out, names)
    changed = [name for name, digest in found.items() if digest not in ours.get(name, [])]
    return changed, sorted(ours.keys() - found.keys())


def _read_ledger(out: Path, names: Iterable[str]) -> dict[str, list[str]]:
    try:
        return dict(json.loads((out / _LEDGER).read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):  # woodlib has written here, but any file may have been edited
        return {name: [] for name in names}


def _refuse_foreign(out: Path, names: Iterable[str]) -> None:
    if taken := sorted(_digests(out, names)):
        raise WoodlibError(
            f"{out} holds {some_of(taken)}, which woodlib did not write and would have to "
            "replace. Choose another folder, or move them."
        )


def _digests(folder: Path, names: Iterable[str]) -> dict[str, str]:
    paths = [path for name in names for path in (folder / name, *(folder / name).rglob("*"))]
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in paths
        if path.is_file()
    }


def _write_ledger(out: Path, ours: dict[str, list[str]]) -> None:
    with atomic(out / _LEDGER) as draft:
        draft.write_text(json.dumps(ours), "utf-8")


def _swap_in(work: Path, out: Path, names: list[str], ours: dict[str, list[str]]) -> None:
    new, old = work / "new", work / "old"
    fresh = _digests(new, names)
    for name, digest in _digests(out, names).items():
        if digest not in ours.get(name, []) and digest != fresh.get(name):
            kept = new / name
            if name in fresh:
                kept = kept.with_stem(f"{kept.stem}.yours-{digest[:8]}")
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(out / name, kept, follow_symlinks=False)
    # Until the swap is over, either version of a file counts as woodlib's.
    _write_ledger(out, ours | {name: [*ours.get(name, []), fresh[name]] for name in fresh})
    old.mkdir()
    for name in names:
        if (out / name).exists() and not (new / name).exists():  # an earlier run's, now stale
            (out / name).rename(work / f"stale-{name}")
    for entry in sorted(new.iterdir()):
        if (out / entry.name).exists():
            (out / entry.name).rename(old / entry.name)
        entry.rename(out / entry.name)
    others = {name: ours[name] for name in ours if name.split("/")[0] not in names}
    _write_ledger(out, others | {name: [digest] for name, digest in fresh.items()})


def _finish_swap(old: Path, out: Path) -> None:
    """Put back what a run moved away, if it was killed before the replacement arrived."""
    for entry in old.glob("*"):
        if not (out / entry.name).exists():
            entry.rename(out / entry.name)
