"""A collection as a feature matrix: a row for each sample, or for each tile position of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from woodlib import cache
from woodlib.collection import Collection
from woodlib.collection.table import SAMPLE
from woodlib.errors import Unsupported, some_of
from woodlib.features.extraction import Description, Extractor, extract
from woodlib.features.preparation import PlannedImage, plan_plane
from woodlib.images import GRIDS
from woodlib.parameters import Parameters


@dataclass(frozen=True)
class OnDisk:
    """A tile's keypoints, left in the cache until they are needed: a collection has millions."""

    description: Description
    tile: int
    count: int
    area: int

    def load(self) -> Any:
        return self.description.load()[self.tile]

    def __len__(self) -> int:
        return self.count

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.load(), dtype)


@dataclass(frozen=True)
class FeatureTable:
    """Features with their labels.

    `rows` has species, genus, family, tree, sample, tile and piece, and a column for each plane
    that names the image. `views` has each plane's features, NaN where a sample lacks the plane.
    """

    rows: pd.DataFrame
    views: dict[str, np.ndarray]
    resolution: dict[str, float | None]  # µm/px
    augment: str
    images: dict[str, PlannedImage]  # by name
    notes: tuple[str, ...] = ()

    @property
    def planes(self) -> tuple[str, ...]:
        return tuple(self.views)

    @property
    def X(self) -> np.ndarray:
        """The planes' features side by side."""
        views = list(self.views.values())
        return views[0] if len(views) == 1 else np.concatenate(views, axis=-1)

    @property
    def y(self) -> np.ndarray:
        return self.rows["species"].to_numpy(str)

    def groups(self, split: str) -> np.ndarray:
        """A number for each unit that the split keeps on one side."""
        return units(self.rows, split)

    def tile(self, row: int, plane: str | None = None) -> np.ndarray:
        """The pixels that a row's features were taken from; by default, of the first plane."""
        name, number = self.rows.iloc[row][[plane or self.planes[0], "tile"]]
        return self.images[name].tiles()[number]

    def only(self, *planes: str) -> "FeatureTable":
        """The same rows, with the features of some planes."""
        views = {plane: self.views[plane] for plane in planes}
        resolution = {plane: self.resolution[plane] for plane in planes}
        return replace(self, views=views, resolution=resolution)

    def subset(self, keep: Any) -> "FeatureTable":
        """The rows that a mask or a list of positions picks."""
        positions = np.arange(len(self.rows))[np.asarray(keep)]
        views = {plane: view[positions] for plane, view in self.views.items()}
        return replace(self, rows=self.rows.iloc[positions].reset_index(drop=True), views=views)

    def map(self, function: Callable[[Any], np.ndarray]) -> "FeatureTable":
        """The same rows, with `function` of each one's features. The result is cached."""
        views = {plane: cache.remember(_each, function, view) for plane, view in self.views.items()}
        return replace(self, views=views)

    def describe_again(self, *steps: Callable[[Any], Any], n_jobs: int = -1) -> "FeatureTable":
        """The same rows, with other features: `steps` are applied in turn to each tile's pixels."""
        extractor = Extractor("Features", partial(_in_turn, steps))
        views = {p: _describe(self.rows, p, self.images, extractor, n_jobs) for p in self.planes}
        return replace(self, views=views)


def units(rows: pd.DataFrame, split: str) -> np.ndarray:
    """Number the trees, the samples or the tiles of `rows`."""
    if split == "tiles":
        return np.arange(len(rows))
    if split == "trees" and (unknown := rows["tree"].isna()).any():
        lacking = some_of(rows.loc[unknown, "species"].unique())
        cause = "There are no tree ids" if unknown.all() else f"Tree ids are missing in {lacking}"
        raise Unsupported(
            f"{cause}, so no score on unseen trees is possible. "
            "Fill the manifest's tree column on every row."
        )
    columns = SAMPLE[:2] if split == "trees" else SAMPLE
    if split != "trees" and "piece" in rows:  # samples that show the same wood are one unit
        columns = ["species", "piece"]
    return rows.groupby(columns, dropna=False).ngroup().to_numpy()


def sample_rows(
    collection: Collection, planes: Sequence[str], augment: str, complete: bool = True
) -> tuple[pd.DataFrame, list[str]]:
    """The `rows` of a feature table, and a note of the samples that are left out."""
    images = collection.table
    samples = images[[*SAMPLE, "piece", "genus", "family"]].drop_duplicates(SAMPLE)
    for plane in planes:
        names = images.loc[images["plane"] == plane, [*SAMPLE, "name"]]
        samples = samples.merge(names.rename(columns={"name": plane}), "left", SAMPLE)
    present = samples[list(planes)].notna()
    usable = present.all(axis=1) if complete else present.any(axis=1)
    notes = []
    if not usable.all():
        left_out = samples.loc[~usable, SAMPLE].fillna("").agg(" ".join, axis=1)
        notes.append(
            f"Left out, for lack of a {' or '.join(planes)} image: {len(left_out)} of "
            f"{len(samples)} samples ({some_of(' '.join(name.split()) for name in left_out)})."
        )
    tile = pd.DataFrame({"tile": range(np.prod(GRIDS[augment]))})
    rows = samples[usable].sort_values(SAMPLE).merge(tile, "cross")
    return rows[["species", "genus", "family", "tree", "sample", "tile", "piece", *planes]], notes


def feature_table(
    collection: Collection,
    extractor: Extractor,
    parameters: Parameters,
    planes: Sequence[str] | None = None,
    *,
    complete: bool = True,
    shrink: float = 1,
) -> FeatureTable:
    """Describe the collection's images of `planes`; by default, of all that it has.

    With `complete`, a sample that lacks one of them is left out and noted. `shrink` reduces the
    images beyond the working resolution, also where that is unknown.
    """
    planes = planes or collection.planes
    augment = parameters.augment or "whole"
    plans = {
        plane: plan_plane(
            collection, plane, parameters, extractor.resolution, shrink, extractor.side
        )
        for plane in planes
    }
    rows, notes = sample_rows(collection, planes, augment, complete)
    if rows.empty:
        raise Unsupported(f"No sample has all of {', '.join(planes)}. Set planes to fewer.")
    used = set(rows[list(planes)].to_numpy().ravel())
    images = {image.name: image for plan in plans.values() for image in plan.images}
    images = {name: image for name, image in images.items() if name in used}
    views = {}
    for plane in planes:
        own = extractor.at(plane, plans[plane].resolution)
        views[plane] = _describe(rows, plane, images, own, parameters.n_jobs)
        notes += plans[plane].notes + _note_on_empty(rows[plane], views[plane])
    resolution = {plane: plans[plane].resolution for plane in planes}
    return FeatureTable(rows, views, resolution, augment, images, tuple(notes))


def _describe(
    rows: pd.DataFrame,
    plane: str,
    images: dict[str, PlannedImage],
    extractor: Extractor,
    n_jobs: int,
) -> np.ndarray:
    view, places = np.empty(len(rows), object), rows.groupby(plane).indices
    tiles = rows["tile"].to_numpy()
    for one in extract([images[name] for name in places], extractor, n_jobs):
        described, positions = one.load(), places[one.image.name]
        if not isinstance(first := described[0], np.ndarray):
            area = int(np.prod(one.image.preparation.tile_shape))
            for row, tile in zip(positions, tiles[positions].tolist(), strict=True):
                view[row] = OnDisk(one, tile, len(described[tile]), area)
            continue
        if view.dtype.hasobject:
            view = np.full((len(rows), *first.shape), np.nan, first.dtype)
        view[positions] = [described[tile] for tile in tiles[positions]]
    return view


def _note_on_empty(names: pd.Series, view: np.ndarray) -> list[str]:
    empty = names[[isinstance(found, OnDisk) and not found.count for found in view]].unique()
    if not len(empty):
        return []
    return [
        f"No keypoints were found in {len(empty)} images or their tiles, which are too plain, "
        f"small or blurred ({some_of(empty)}). They are scored, with features of zero."
    ]


def _in_turn(steps: Sequence[Callable[[Any], Any]], tile: np.ndarray) -> Any:
    return reduce(lambda value, step: step(value), steps, tile)


def _each(function: Callable[[Any], np.ndarray], view: np.ndarray) -> np.ndarray:
    return np.array([function(features) for features in view])
