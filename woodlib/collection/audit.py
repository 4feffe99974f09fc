"""Checks for all that would make a score mislead."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from woodlib.collection.labels import listed
from woodlib.collection.names import near_pairs
from woodlib.collection.problems import Problem, counted, error, warning
from woodlib.errors import some_of


def count_once(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Problem]]:
    """Keep one of each set of identical images. Under two labels, they are an error."""
    shown = rows[rows["brightest"] > rows["darkest"]]
    twins = shown[shown.duplicated("digest", keep=False)]
    sets = defaultdict(list)
    for row in twins[["digest", "name", "species", "tree", "sample", "plane"]].itertuples():
        sets[row.digest].append(row)
    problems, extra = [], []
    for same in sets.values():
        kept, *copies = sorted(same, key=lambda row: (not row.tree, not row.sample))
        extra += [row.Index for row in copies]
        others = some_of(row.name if row.name != kept.name else "its other row" for row in copies)
        cause = f"It is identical to {others}"
        for noun, labels in (
            ("species", {row.species for row in same}),
            ("trees", {row.tree for row in same} - {""}),
        ):
            if len(labels) > 1:
                clash = f"but they are given as different {noun}: {some_of(sorted(labels))}."
                problems.append(error(kept.name, f"{cause}, {clash} Remove the wrong one."))
                break
        else:
            plane = f", as {kept.plane}" if len({row.plane for row in same}) > 1 else ""
            problems.append(warning(kept.name, f"{cause}. They count once{plane}."))
    return rows.drop(index=extra), problems


def audit_images(rows: pd.DataFrame, source: Path) -> Iterator[Problem]:
    for name, fault in rows.loc[rows["fault"] != "", ["name", "fault"]].to_numpy():
        yield error(name, fault)
    read = rows[rows["digest"] != ""]
    blank = read["brightest"] == read["darkest"]
    for name in read["name"][blank]:
        yield warning(name, "It is blank: every pixel is the same. It is left out.")
    read = read[~blank]
    if (dark := read["brightest"] <= 0.25).any():
        yield warning(
            source,
            f"No pixel is above a quarter of white in {listed(read[dark])}. If a 10-bit or 14-bit "
            "camera took them, export them scaled to the full 8 or 16 bits.",
        )
    for plane, some in read.groupby("plane"):
        yield from _audit_scale(some, str(plane), source)


def _audit_scale(rows: pd.DataFrame, plane: str, source: Path) -> Iterator[Problem]:
    """Magnification can give a species away as well as its anatomy does."""
    if rows["um_per_px"].isna().all():
        sizes = rows[["width", "height"]]
        sizes = pd.DataFrame({"long": sizes.max(axis=1), "short": sizes.min(axis=1)}).value_counts()
        sides = sizes.index.to_frame()
        if (sides.max() > 1.05 * sides.min()).any():
            common = some_of((f"{n:,} of {a} × {b}" for (a, b), n in sizes.items()), most=4)
            yield warning(
                source,
                f"The {plane} images differ in size ({common}) and have no um_per_px, so they may "
                "differ in magnification. Add a um_per_px column to bring them to one scale.",
            )
    elif rows["um_per_px"].max() > 1.05 * rows["um_per_px"].min():
        ranges = rows.groupby("species")["um_per_px"].agg(["min", "max"])
        finest, coarsest = ranges["max"].idxmin(), ranges["min"].idxmax()
        fine, coarse = ranges["max"].min(), ranges["min"].max()
        if coarse > 1.05 * fine:
            yield warning(
                source,
                f"Resolution goes with species in the {plane} images: {finest} is at {fine:g} "
                f"µm/px or finer, and {coarsest} at {coarse:g} or coarser. They are brought to one "
                "scale, but traces of the lens can remain and flatter a score.",
            )


def audit_labels(rows: pd.DataFrame, source: Path) -> Iterator[Problem]:
    species = sorted(set(rows["species"]))
    if len(species) == 1:
        yield error(
            source, f"It has only one species, {species[0]}. Give two or more to tell apart."
        )
    for column in ("species", "family"):
        for one, other in near_pairs(set(rows[column]) - {""}):
            cause = f"The names {one!r} and {other!r} are nearly the same, and are kept apart."
            yield warning(source, f"{cause} If they are one {column}, spell them alike.")
    unplaced = sorted(set(rows["species"][rows["family"] == ""]))
    if 0 < len(unplaced) < len(species):
        cause = f"There is no family for {some_of(unplaced)}"
        yield warning(source, f"{cause}, so there is no score by family. Fill it in.")
    yield from _audit_trees(rows, source)
    yield from _audit_samples(rows, source)


def _audit_trees(rows: pd.DataFrame, source: Path) -> Iterator[Problem]:
    if 0 < (treeless := rows["tree"] == "").sum() < len(rows):
        yield warning(
            source,
            f"There is no tree id for {counted(treeless.sum(), 'image')}: {listed(rows[treeless])}."
            " Nothing can be scored on unseen trees until every image has one.",
        )
    alike = defaultdict(list)
    for species, tree in rows.loc[~treeless, ["species", "tree"]].drop_duplicates().to_numpy():
        words = re.findall(r"\d+|[^\W\d_]+", tree.casefold().removesuffix(".0"))
        alike[species, *(word.lstrip("0") for word in words)].append(tree)
    for (species, *_), trees in alike.items():
        if len(trees) > 1:
            cause = f"{species} has the tree ids {some_of(map(repr, trees))}, which count apart."
            yield warning(source, f"{cause} If they are one tree, spell them alike.")


def _audit_samples(rows: pd.DataFrame, source: Path) -> Iterator[Problem]:
    named = rows[(rows["sample"] != "") & (rows["plane"] != "")]
    slot = ["species", "tree", "sample", "plane"]
    crowded = defaultdict(list)
    for *place, name in named.loc[named.duplicated(slot, keep=False), [*slot, "name"]].to_numpy():
        crowded[tuple(place)].append(name)
    for (species, tree, sample, plane), files in crowded.items():
        yield error(
            files[0],
            f"Sample {sample!r} of {species}{f', tree {tree!r},' if tree else ''} has {len(files)} "
            f"{plane} images: {some_of(files, most=4)}. A sample is one image of each plane. Give "
            "each its own sample, or call the column 'tree' if it names the piece of wood.",
        )
