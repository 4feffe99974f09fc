"""What the audit puts right by itself, so that only wood can earn a score."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from woodlib import cache
from woodlib.collection.labels import listed
from woodlib.collection.problems import Problem, counted, error, warning
from woodlib.collection.scan import load_sketch
from woodlib.collection.table import SAMPLE, sources_of
from woodlib.errors import some_of
from woodlib.images import SAME_RESOLUTION
from woodlib.screening.copies import CERTAIN, find_copies

Pairs = list[tuple[str, str]]


def use_stated_scales(rows: pd.DataFrame, source: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """Fill `um_per_px` from the files, if that gives every image one."""
    typed, stated = rows["um_per_px"], rows["stated"].astype(float)
    problems = []
    if (differs := abs(typed / stated - 1) > SAME_RESOLUTION).any():
        cause = (
            f"The manifest and the file disagree on um_per_px for {listed(rows[differs])}: "
            f"{typed[differs].iloc[0]:g} against {stated[differs].iloc[0]:g} in the first."
        )
        problems.append(warning(source, f"{cause} The manifest's is used."))
    scale = typed.fillna(stated)
    lacking = rows[scale.isna() & (rows["brightest"] > rows["darkest"])]
    if len(lacking) and scale.notna().any():
        cause = f"um_per_px is missing for {counted(len(lacking), 'image')}: {listed(lacking)}."
        if typed.notna().any():
            remedy = (
                "They cannot be brought to one scale with the rest. Give it for all or for none."
            )
            return rows, [*problems, error(source, f"{cause} {remedy}")]
        values = some_of(f"{value:g}" for value in np.unique(stated.dropna()))
        remedy = f"So what the other files state ({values}) is not used. Add a um_per_px column."
        return rows, [warning(source, f"{cause} {remedy}")]
    if (taken := typed.isna() & stated.notna()).any():
        values = some_of(f"{value:g}" for value in np.unique(stated[taken]))
        note = f"um_per_px was read from {counted(taken.sum(), 'file')}: {values}."
        problems.append(warning(source, note))
    return rows.assign(um_per_px=scale), problems


def note_marks(rows: pd.DataFrame, source: Path) -> Iterator[Problem]:
    if len(marked := rows[rows["margins"].map(any).astype(bool)]):
        yield warning(
            source,
            "A scale bar, label, border or round field is cut from "
            f"{counted(len(marked), 'image')}: {listed(marked)}. Where that goes with a species, "
            "all images of the plane are cut alike. The crop setting overrules this.",
        )


def copies_among(rows: pd.DataFrame, n_jobs: int) -> Pairs:
    """The names of each two images that show the same wood, those of unlike labels first."""
    rows = rows.sort_values("digest")  # so that no label has a say
    digests, sources, names = rows["digest"].tolist(), sources_of(rows), rows["name"].tolist()
    entry = cache.entry("copies", find_copies, digests)
    if (pairs := cache.load(entry)) is None:
        sketch_of = lru_cache(2000)(lambda at: load_sketch(sources[at], digests[at]))
        with joblib.parallel_config(require="sharedmem"):  # the sketches cannot go to a cluster
            pairs = find_copies(len(rows), sketch_of, n_jobs)
        with suppress(OSError):  # an audit needs no cache
            cache.store(entry, pairs)
    species, trees = rows["species"].tolist(), rows["tree"].tolist()
    ranked = sorted(
        (species[a] == species[b], trees[a] == trees[b], *sorted([names[a], names[b]]))
        for (a, b), keypoints in pairs.items()
        # A doubtful pair within a species costs a little data. Between two it would stop all work.
        if species[a] == species[b] or keypoints >= CERTAIN
    )
    return [(one, other) for *_, one, other in ranked]


def join_copies(
    rows: pd.DataFrame, pairs: Pairs, source: Path
) -> tuple[pd.DataFrame, list[Problem]]:
    """Make one tree of trees that share wood, and give one `piece` to samples that do."""
    samples = list(zip(*(rows[column] for column in SAMPLE), strict=True))
    sample_of = dict(zip(rows["name"], samples, strict=True))
    pieces, trees = DisjointSet(samples), DisjointSet(sample[:2] for sample in samples)
    problems, between_trees, between_samples = [], [], []
    for names in pairs:
        one, other = (sample_of[name] for name in names)
        if one[0] != other[0]:
            cause = f"It shows the same wood as {names[1]}, but they are given as different species"
            problems.append(
                error(names[0], f"{cause}: {one[0]}, {other[0]}. Remove the wrong one.")
            )
        elif one != other:
            pieces.merge(one, other)
            if one[1] and other[1] and one[1] != other[1]:
                trees.merge(one[:2], other[:2])
                between_trees.append((one[:2], " and ".join(names)))
            else:
                between_samples.append(" and ".join(names))
    joined: dict[tuple[str, str], str] = {}
    for same in sorted(sorted(same) for same in trees.subsets() if len(same) > 1):
        ids = [tree for _, tree in same]
        joined |= dict.fromkeys(same, "+".join(ids))
        shown = some_of((names for tree, names in between_trees if tree in same), most=2)
        cause = f"The trees {some_of(ids)} of {same[0][0]} show the same wood: see {shown}."
        problems.append(warning(source, f"{cause} They count as one tree, {joined[same[0]]}."))
    if between_samples:
        cause = (
            f"Copies or overlapping fields were found in {counted(len(between_samples), 'pair')} "
            f"of images: {some_of(between_samples, most=2)}."
        )
        problems.append(warning(source, f"{cause} No split parts their samples."))
    # Each of two joined trees may have a sample 1.
    renamed = {s: f"{s[1]}/{s[2]}" if s[:2] in joined else s[2] for s in samples}
    first = {sample: least for same in pieces.subsets() for least in [min(same)] for sample in same}
    return rows.assign(
        tree=[joined.get(sample[:2], sample[1]) for sample in samples],
        sample=[renamed[sample] for sample in samples],
        piece=[f"{first[sample][1]}/{first[sample][2]}" for sample in samples],
    ), problems
