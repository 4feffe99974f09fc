"""Fitting an identifier: a model for each plane, and a calibration for each kind of query."""

import os
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from woodlib.collection import Collection, load_collection
from woodlib.crossval import cross_predict
from woodlib.errors import Unsupported, WoodlibError, suggest
from woodlib.evaluation import evaluate, split_faults, usual_splits
from woodlib.features import deep
from woodlib.features.evidence import evidence
from woodlib.features.extraction import Extractor, extract
from woodlib.features.table import FeatureTable
from woodlib.identifier.view import THUMBNAIL_SIDE, View, thumbnail
from woodlib.methods import IDENTIFYING, Method, find_method
from woodlib.models.calibration import Calibration, calibrate, situation
from woodlib.models.discriminant import NearestExample
from woodlib.models.gaussians import Gaussians, pooled
from woodlib.parallel import one_thread
from woodlib.parameters import Parameters
from woodlib.splits import UnitFolds

MOST_REFERENCES = 2000  # of a plane
_THUMBNAIL_PIXELS = 8_000_000  # in all
_MOST_AXES = 64
_FEWEST_ROWS = 2

# The method's features, then the evidence for the flag, each with its estimator for one plane.
Tables = list[tuple[FeatureTable, Any]]


def fit(
    data: Collection | str | os.PathLike[str], method: str | Method, parameters: Parameters
) -> dict[str, Any]:
    """The fields of an `Identifier`."""
    method = find_method(method)
    if method.name not in IDENTIFYING:
        raise WoodlibError(
            f"An identifier cannot use {method.name}. {suggest(method.name, IDENTIFYING)}"
        )
    network = deep.identity() if method.name == "deep" else ""
    if not isinstance(data, Collection):
        data = load_collection(data, family=parameters.family, n_jobs=parameters.n_jobs)
    parameters = parameters.but(split=None, augment=None)
    faults = split_faults(data, parameters, method)
    # Tree ids on some rows only are a slip to mend, not a reason for a weaker model.
    if "trees" in faults and data.table["tree"].notna().any() and not data.has_trees:
        raise Unsupported(faults["trees"])
    split = usual_splits(data, parameters, method)[-1]
    whole, tested = parameters.but(split=split, augment="whole"), parameters.under(split)
    score = evaluate(data, method, split, tested).scores()

    tables = _tables(data, method, whole)
    features = tables[0][0]
    taxonomy, planes = data.taxonomy.loc[np.unique(features.y)], features.planes
    with one_thread():
        views = {plane: _view(data, tables, plane, whole) for plane in planes}
    tables = tables if tested == whole else _tables(data, method, tested)
    return {
        "method": method.name,
        "network": network,
        "species": taxonomy.index.tolist(),
        "genera": taxonomy["genus"].tolist(),
        "families": taxonomy["family"].tolist() if data.has_families else None,
        "crop": list(parameters.crop) if parameters.crop else None,
        "simulated": data.simulated,
        "held_out": split,
        "group_name": parameters.group_name,
        "untested": [name for name in score["untested_species"] if name in taxonomy.index],
        "score": {name: value for name, value in score.items() if name != "settings"},
        "views": views,
        "calibrations": _calibrations(tables, split, parameters),
    }


def held_out_distances(
    features: FeatureTable, estimator: Any, split: str, parameters: Parameters
) -> np.ndarray:
    """From each row to each species, by a model that had not seen its tree; NaN if there is none.

    A fold that took a tree from every species would lose a third or a half of a small collection,
    and make the identifier far more modest than it need be. So each fold takes only a few.
    """
    y, groups = features.y, features.groups(split)
    cv = UnitFolds(int(np.clip(20_000 // len(y), 5, 16)), parameters.seed)
    held = cross_predict(estimator, features.X, y, cv, groups, parameters.n_jobs, "distances")
    distances = np.full((len(y), len(held.classes)), np.nan)
    distances[held.rows] = held.probabilities
    return distances


def _tables(collection: Collection, method: Method, parameters: Parameters) -> Tables:
    features = method.features(collection, parameters)
    checked = features.describe_again(evidence, n_jobs=parameters.n_jobs)
    return [(features, method.estimator(parameters, 1)), (checked, NearestExample())]


def _calibrations(tables: Tables, split: str, parameters: Parameters) -> dict[str, Calibration]:
    features = tables[0][0]
    rows, planes, unit = features.rows, features.planes, features.groups(split)
    names, species = np.unique(features.y, return_inverse=True)
    by_plane = {}
    for plane in planes:
        has = rows[plane].notna().to_numpy()
        distances = np.full((len(rows), 2, len(names)), np.inf, np.float32)
        distances[~has] = np.nan
        try:
            for kind, (table, estimator) in enumerate(tables):
                held = held_out_distances(
                    table.only(plane).subset(has), estimator, split, parameters
                )
                distances[:, kind][np.ix_(has, np.unique(species[has]))] = held
        except Unsupported:
            continue  # nothing of this plane can be held out; its answers will say so
        distances[np.isnan(distances).any(axis=(1, 2))] = np.nan
        by_plane[plane] = distances

    calibrations = {}
    for count in range(1, len(by_plane) + 1):
        for chosen in combinations(by_plane, count):
            tested = np.flatnonzero(~np.isnan(sum(by_plane[p][:, 0, 0] for p in chosen)))
            if len(tested) < _FEWEST_ROWS:
                continue
            flat = [by_plane[plane][tested].reshape(-1, len(names)) for plane in chosen]
            distances = pooled(flat).reshape(len(tested), 2, -1)
            truth, units = species[tested], unit[tested]
            calibrations[situation(chosen)] = calibrate(distances, truth, units)
            # Neighbouring samples of one tree stand for a query of several images.
            if len(pairs := np.flatnonzero(units[1:] == units[:-1])) >= _FEWEST_ROWS:
                both = (distances[pairs] + distances[pairs + 1]) / 2
                name = situation(chosen, several=True)
                calibrations[name] = calibrate(both, truth[pairs], units[pairs])
    if not calibrations:
        raise Unsupported("No plane has two images of a species, so nothing can be calibrated.")
    return calibrations


def _view(
    collection: Collection,
    tables: Tables,
    plane: str,
    parameters: Parameters,
) -> View:
    (table, discriminant), (checked, nearest) = tables
    has, groups = table.rows[plane].notna().to_numpy(), table.groups(str(parameters.split))
    species = np.unique(table.y, return_inverse=True)[1]
    features = _compact(clone(discriminant).fit(table.views[plane], species, groups).planes_[0])
    checks = _compact(clone(nearest).fit(checked.views[plane][has], species[has]).examples_)
    images = collection.table[collection.table["plane"] == plane]
    cameras = images[["height", "width", "um_per_px"]].dropna().drop_duplicates()
    kept = _references(table.rows[has])
    centres = features.centres[~np.isnan(features.centres[:, 0])]
    axes = np.linalg.svd(centres, full_matrices=False)[2][: min(len(centres), _MOST_AXES)].T
    places = features.whiten(table.views[plane][kept.index, 0]) @ axes

    side = min(THUMBNAIL_SIDE, int(np.sqrt(_THUMBNAIL_PIXELS / len(kept) / len(table.planes))))
    small = Extractor("Thumbnails", partial(thumbnail, side=side))
    planned = [table.images[name] for name in kept[plane]]
    files = [one.load()[0] for one in extract(planned, small, parameters.n_jobs)]
    return View(
        resolution=table.resolution[plane],
        factor=planned[0].preparation.factor,
        soft=planned[0].preparation.soft,
        field=planned[0].preparation.field,
        cameras=cameras.to_numpy(float).tolist(),
        references=[
            {"path": path, "species": species, "tree": None if pd.isna(tree) else tree}
            for path, species, tree in kept[[plane, "species", "tree"]].to_numpy()
        ],
        features=features,
        evidence=checks,
        owners=species[has],
        axes=axes.astype(np.float32),
        places=places.astype(np.float32),
        thumbnails=np.frombuffer(b"".join(files), np.uint8),
        ends=np.cumsum([len(file) for file in files]),
    )


def _compact(fitted: Gaussians) -> Gaussians:
    return Gaussians(*(array.astype(np.float32) for array in fitted))


def _references(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows kept to be shown. If they are too many, species and their trees take turns."""
    within_tree = rows.groupby(["species", "tree"], dropna=False).cumcount()
    turn = within_tree.groupby(rows["species"]).rank(method="first")
    return rows.loc[turn.nsmallest(MOST_REFERENCES).index.sort_values()]
