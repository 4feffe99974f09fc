"""From DATA to a `Collection`: list, label, decode, audit, repair."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from woodlib.collection import audit, folder, kyoto, labels, manifest, repair, spreadsheet
from woodlib.collection.names import natural_order
from woodlib.collection.problems import Problem, counted, error, errors_in
from woodlib.collection.report import Report
from woodlib.collection.scan import Facts, scan
from woodlib.collection.table import COLUMNS, SAMPLE, Collection, sources_of
from woodlib.errors import WoodlibError
from woodlib.parameters import PLANES

TRUE = ("true", "1", "1.0", "yes", "y", "t", "x", "wahr", "vrai", "verdadero", "verdadeiro")


def load_collection(
    data: str | os.PathLike[str], *, family: str | None = None, n_jobs: int = -1
) -> Collection:
    """Read and audit a manifest, a folder or a Kyoto .h5 file, keeping one `family` if given.

    One `WoodlibError` lists every error. Warnings are kept in the collection's `problems`.
    """
    report = check_collection(data, family=family, n_jobs=n_jobs)
    raise_errors(report.collection.problems, report.collection.source)
    return report.collection


def list_collection(data: str | os.PathLike[str]) -> pd.DataFrame:
    """The labelled rows of DATA in its own order, with no image decoded, audited or left out."""
    source = Path(data).expanduser().absolute()
    rows, _, problems = _listed(source, None)
    raise_errors(problems, source)
    return rows.reset_index(drop=True)


def raise_errors(problems: Iterable[Problem], source: Path) -> None:
    errors = errors_in(problems)
    if len(errors) > 1:
        lines = "".join(f"\n- {problem}" for problem in errors)
        raise WoodlibError(f"{source} has {counted(len(errors), 'error')}:{lines}")
    if errors:
        raise WoodlibError(str(errors[0]))


def check_collection(
    data: str | os.PathLike[str], *, family: str | None = None, n_jobs: int = -1
) -> Report:
    """As `load_collection`, but errors are listed in the report instead of raised."""
    source = Path(data).expanduser().absolute()
    rows, listing, problems = _listed(source, family)
    if rows.empty:
        return Report(Collection(pd.DataFrame(columns=COLUMNS), source, tuple(problems)))

    rows = _with_facts(_in_order(rows, "name"), n_jobs)
    rows, on_twins = audit.count_once(rows)
    rows, on_scales = repair.use_stated_scales(rows, listing)
    problems += on_twins + on_scales
    blank = (rows["digest"] != "") & (rows["darkest"] == rows["brightest"])
    problems += audit.audit_labels(rows[~blank], listing)
    problems += audit.audit_images(rows, listing)
    # Paired before anything is dropped, so that the images after a gap keep their partners.
    rows["sample"] = labels.pair_samples(rows)
    simulated = "simulated" in rows and bool(rows["simulated"].str.lower().isin(TRUE).any())
    rows = rows[(rows["digest"] != "") & ~blank]
    copies = repair.copies_among(rows, n_jobs)
    rows, on_copies = repair.join_copies(rows, copies, listing)
    problems += [*on_copies, *repair.note_marks(rows, listing)]
    rows = _in_order(rows, "sample")
    if rows.empty and not errors_in(problems):
        problems.append(error(listing, "Every image is blank. Export them again."))
    collection = Collection(_finished(rows), source, tuple(problems), simulated, tuple(copies))
    return Report(collection, int(rows["row"].iloc[0]) if "row" in rows and len(rows) else None)


def _listed(source: Path, family: str | None) -> tuple[pd.DataFrame, Path, list[Problem]]:
    """The labelled rows, the manifest or folder that lists them, and their problems."""
    listing = source
    problems: list[Problem] = []

    def noting(result: tuple[pd.DataFrame, list[Problem]]) -> pd.DataFrame:
        problems.extend(result[1])
        return result[0]

    try:
        listing = (source.is_dir() and folder.manifest_in(source)) or source
        rows = noting(_read(listing))
        rows = noting(labels.clear_placeholders(rows, listing))
        rows = noting(labels.read_taxa(rows, listing))
        if family:
            rows = noting(labels.keep_family(rows, family, listing))
    except (WoodlibError, OSError) as fault:
        cause = f"It cannot be read ({fault.strerror})." if isinstance(fault, OSError) else fault
        problems.append(error(listing, str(cause)))
        rows = pd.DataFrame()
    if rows.empty:
        problems = problems if errors_in(problems) else [error(source, "It lists no images.")]
        return rows, listing, problems

    rows = noting(labels.read_labels(rows, listing))
    if "row" in rows:
        rows = noting(manifest.find_files(rows, listing))
    return rows, listing, problems


def _read(path: Path) -> tuple[pd.DataFrame, list[Problem]]:
    if not path.exists():
        raise WoodlibError("There is no such file or folder. Check the path.")
    if path.is_dir():
        return folder.read_folder(path)
    if path.suffix.lower() in kyoto.SUFFIXES:
        return kyoto.read_kyoto(path)
    if path.suffix.lower() in spreadsheet.SUFFIXES:
        return manifest.read_manifest(path)
    raise WoodlibError(
        "It is not a collection. Give a folder, an .h5 file, or a manifest saved as .csv, .tsv "
        "or .xlsx."
    )


def _in_order(rows: pd.DataFrame, within_tree: str) -> pd.DataFrame:
    """Sorted by what the rows say, so that their order in a manifest changes nothing."""
    keys = rows[[*SAMPLE, "name"]].assign(
        natural=labels.each(rows[within_tree], natural_order),
        plane=rows["plane"].map({plane: at for at, plane in enumerate(PLANES)}),
    )
    order = keys.sort_values(["species", "tree", "natural", "sample", "plane", "name"]).index
    return rows.loc[order].reset_index(drop=True)


def _with_facts(rows: pd.DataFrame, n_jobs: int) -> pd.DataFrame:
    if "dataset" not in rows:
        rows = rows.assign(dataset="", index=0)
    sources = sources_of(rows)
    found = iter(scan([source for source in sources if source.path], n_jobs))
    facts = pd.DataFrame([next(found) if source.path else Facts() for source in sources])
    return pd.concat([rows, facts], axis=1)


def _finished(rows: pd.DataFrame) -> pd.DataFrame:
    others = [name for name in rows if name not in (*COLUMNS, *Facts._fields, "row")]
    kinds = {"index": int, "height": int, "width": int, "um_per_px": float, "margins": object}
    table = rows[[*COLUMNS, *others]]
    table = table.astype({name: kinds.get(name, "str") for name in table})
    return table.assign(
        **{name: table[name].mask(table[name] == "") for name in ("family", "tree")}
    )
