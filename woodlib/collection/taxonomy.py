"""Genera and families for species names: the first paper's, or the user's own."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from woodlib.collection.labels import read_taxa
from woodlib.collection.names import genus_of, name_key
from woodlib.collection.problems import errors_in
from woodlib.collection.spreadsheet import read_spreadsheet
from woodlib.errors import WoodlibError


def congo_table() -> pd.DataFrame:
    """Table 1 of Rosa da Silva et al. (2022): species, genus, family, subfamily and samples.

    Where the paper misspells a genus, `printed_as` has its spelling.

    >>> table = congo_table()
    >>> len(table), int(table["samples"].sum())
    (77, 805)
    """
    return pd.read_csv(Path(__file__).with_name("congo.csv"), comment="#")


def with_paper_families(taxa: pd.DataFrame) -> pd.DataFrame:
    """`taxa` with Fabaceae split into its three subfamilies, as the first paper seems to count.

    It stays whole if Table 1 lacks one of its genera, whose subfamily is then unknown.

    >>> congo_table()["family"].nunique(), with_paper_families(congo_table())["family"].nunique()
    (23, 25)
    """
    table = congo_table().query("family == 'Fabaceae'").drop_duplicates("genus")
    subfamilies = table.set_index("genus")["subfamily"].str.partition("–")[0]  # without a clade
    legume = taxa["family"] == "Fabaceae"
    if not legume.any() or not taxa["genus"][legume].isin(subfamilies.index).all():
        return taxa
    split = "Fabaceae–" + taxa["genus"].map(subfamilies)
    return taxa.assign(family=taxa["family"].mask(legume, split))


def read_taxonomy(path: Path | None) -> pd.DataFrame:
    """Species, genus and family, from a table with a family and a species or genus column."""
    if path is None:
        table = congo_table()
        printed = table.dropna(subset="printed_as")
        return pd.concat([table, printed.assign(species=printed["printed_as"])])
    try:
        rows, problems = read_spreadsheet(path, ("family",))
        if "species" not in rows and "genus" not in rows:
            raise WoodlibError("It has no column 'species' or 'genus'. Add one.")
    except (WoodlibError, OSError) as fault:
        raise WoodlibError(f"{path}: {getattr(fault, 'strerror', fault)}") from None
    rows = rows.reindex(columns=["species", "genus", "family"], fill_value="").astype(object)
    rows["species"] = rows["species"].where(rows["species"] != "", rows["genus"])
    rows, clashes = read_taxa(rows.assign(name=rows["species"], row=rows.index), path)
    if errors := errors_in(problems + clashes):
        raise WoodlibError("\n".join(map(str, errors)))
    return rows


def look_up(species: Iterable[str], taxonomy: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """The genus and family of each species that the taxonomy lists, or whose genus it lists."""
    known = {}
    for name, genus, family in taxonomy[["species", "genus", "family"]].to_numpy():
        known[name_key(name)] = known[name_key(genus)] = (genus, family)
        known.setdefault(name_key(genus_of(name)), (genus, family))
    found = {
        name: known.get(name_key(name)) or known.get(genus_of(name_key(name))) for name in species
    }
    return {name: taxa for name, taxa in found.items() if taxa and taxa[1]}
