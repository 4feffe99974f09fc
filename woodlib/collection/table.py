"""The table of images that every reader leads to."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from woodlib.collection.labels import LABELS
from woodlib.collection.problems import Problem
from woodlib.imagefile import ImageSource
from woodlib.parameters import PLANES

_FOUND = ("height", "width", "digest", "piece", "margins")
COLUMNS = ("path", "dataset", "index", "name", *LABELS, *_FOUND)
SAMPLE = ["species", "tree", "sample"]


def sources_of(table: pd.DataFrame) -> list[ImageSource]:
    return list(map(ImageSource, *(table[column].tolist() for column in COLUMNS[:3])))


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """Labelled images. `table` has one row an image, and `problems` holds the audit's warnings.

    A tree id counts within its species, and a sample id within its species and tree. Samples
    of a species that show the same wood have one `piece`, and `copies` names each such pair of
    images. `margins` are the fractions at an image's top, bottom, left and right that hold marks.
    """

    table: pd.DataFrame
    source: Path
    problems: tuple[Problem, ...] = ()
    simulated: bool = False
    copies: tuple[tuple[str, str], ...] = ()

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Collection of {len(self)} images of {len(self.species)} species: {self.source}>"

    @property
    def planes(self) -> tuple[str, ...]:
        present = set(self.table["plane"].unique())
        return tuple(plane for plane in PLANES if plane in present)

    @property
    def species(self) -> list[str]:
        return sorted(self.table["species"].unique())

    @property
    def has_trees(self) -> bool:
        """Whether every image has a tree id."""
        return self._complete("tree")

    @property
    def has_families(self) -> bool:
        return self._complete("family")

    @property
    def has_resolution(self) -> bool:
        return self._complete("um_per_px")

    @property
    def taxonomy(self) -> pd.DataFrame:
        """The genus and family, indexed by species."""
        firsts = self.table.drop_duplicates("species")
        return firsts.set_index("species")[["genus", "family"]].sort_index()

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the pixels and the labels, wherever the files are."""
        columns = [self.table[column].tolist() for column in ("digest", *LABELS)]
        return hashlib.sha256(json.dumps(columns).encode()).hexdigest()[:32]

    def sources(self) -> list[ImageSource]:
        """Where each row's image is."""
        return sources_of(self.table)

    def subset(self, mask: ArrayLike) -> "Collection":
        """The rows where `mask` is true."""
        return replace(self, table=self.table[np.asarray(mask, bool)].reset_index(drop=True))

    def summary(self) -> pd.DataFrame:
        """For each species: genus, family, trees (NA if unknown), samples, and images by plane."""
        by_species = self.table.groupby("species")
        known = by_species["tree"].count() == by_species.size()
        images = self.table.groupby(["species", "plane"]).size().unstack(fill_value=0)
        return self.taxonomy.assign(
            trees=by_species["tree"].nunique().astype("Int64").where(known),
            samples=self.table.drop_duplicates(SAMPLE).groupby("species").size(),
            **{plane: images[plane] for plane in self.planes},
        )

    def _complete(self, column: str) -> bool:
        return len(self) > 0 and bool(self.table[column].notna().all())
