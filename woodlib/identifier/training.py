"""Fitting an identifier: a model for each plane, and a calibration for each kind of query."""

import os
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import woodlib
from woodlib.anatomy.features import characters_of
from woodlib.collection import Collection, load_collection
from woodlib.errors import Unsupported, WoodlibError, suggest
from woodlib.evaluation import evaluate, split_faults, usual_splits
from woodlib.features import deep
from woodlib.features.evidence import evidence
from woodlib.features.extraction import Extractor, extract
from woodlib.features.preparation import common_margins
from woodlib.identifier.limits import fit_limits
from woodlib.identifier.trials import ANATOMY, EVIDENCE, FEATURES, Kind, trials
from woodlib.identifier.verdict import Limits, Taxa, Trial, numbered
from woodlib.identifier.view import THUMBNAIL_SIDE, View, thumbnail
from woodlib.methods import IDENTIFYING, Method, find_method
from woodlib.models.calibration import Calibration, calibrate, situation
from woodlib.models.discriminant import NearestExample
from woodlib.models.gaussians import Gaussians
from woodlib.parallel import one_thread
from woodlib.parameters import Parameters

MOST_REFERENCES = 2000  # of a plane
_THUMBNAIL_PIXELS = 8_000_000  # in all
_MOST_AXES = 64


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

    kinds = _kinds(data, method, whole)
    features = kinds[FEATURES].table
    taxonomy = data.taxonomy.loc[np.unique(features.y)]
    names = {
        "species": taxonomy.index.tolist(),
        "genera": taxonomy["genus"].tolist(),
        "families": taxonomy["family"].tolist() if data.has_families else None,
    }
    with one_thread():
        views = {plane: _view(data, kinds, plane, whole) for plane in features.planes}
    kinds = kinds if tested == whole else _kinds(data, method, tested)
    held = trials(kinds, split, split, parameters)
    calibrations = _calibrations(held)
    taxa = numbered(*names.values())
    return names | {
        "method": method.name,
        "network": network,
        "one_pass": bool(network),
        "crop": list(parameters.crop) if parameters.crop else None,
        "simulated": data.simulated,
        "held_out": split,
        "group_name": parameters.group_name,
        "untested": [name for name in score["untested_species"] if name in taxonomy.index],
        "score": {name: value for name, value in score.items() if name != "settings"},
        "views": views,
        "calibrations": calibrations,
        # Only a tree is evidence for a promised error rate.
        "limits": _limits(kinds, held, calibrations, taxa, parameters) if split == "trees" else {},
        "made": {
            "date": date.today().isoformat(),
            "woodlib": woodlib.__version__,
            "collection": data.source.name,
            "fingerprint": data.fingerprint,
            "images": int(features.rows[list(features.planes)].count().sum()),
            "trees": features.rows.groupby("species")["tree"].nunique().tolist(),
        },
    }


def _kinds(collection: Collection, method: Method, parameters: Parameters) -> dict[int, Kind]:
    features, estimator = method.features(collection, parameters), method.estimator(parameters, 1)
    checked = features.describe_again(evidence, n_jobs=parameters.n_jobs)
    kinds = {FEATURES: Kind(features, estimator), EVIDENCE: Kind(checked, NearestExample())}
    if method.with_anatomy:
        parted = {plane: estimator.divide(view) for plane, view in features.views.items()}
        textures = {plane: texture for plane, ([texture], _) in parted.items()}
        kinds[FEATURES] = Kind(replace(features, views=textures), estimator.texture)
        measured = {plane: some for plane, (_, some) in parted.items() if np.isfinite(some).any()}
        weight = estimator.weight_for(features.views[features.planes[0]])
        kinds[ANATOMY] = Kind(replace(features, views=measured), estimator.anatomy, weight)
    return kinds


def _calibrations(held: dict[tuple[str, ...], Trial]) -> dict[str, Calibration]:
    calibrations = {
        situation(names, several): calibrate(trial.distances, trial.species, trial.units)
        for names, single in held.items()
        for several, trial in {False: single, True: single.pairs()}.items()
        if len(trial.units) > 1
    }
    if not calibrations:
        raise Unsupported("No plane has two images of a species, so nothing can be calibrated.")
    return calibrations


def _limits(
    kinds: dict[int, Kind],
    held: dict[tuple[str, ...], Trial],
    calibrations: dict[str, Calibration],
    taxa: Taxa,
    parameters: Parameters,
) -> dict[str, Limits]:
    kinds = {number: kind for number, kind in kinds.items() if number != EVIDENCE}
    staged = [held, *(trials(kinds, rank, "trees", parameters) for rank in ("species", "genus"))]
    limits = {}
    for names in [names for names in held if all(names in one for one in staged)]:
        for several in (False, True):
            if (name := situation(names, several)) in calibrations:
                known, no_species, no_genus = (
                    one[names].trees() if several else one[names] for one in staged
                )
                temperature = calibrations[name].temperature
                limits[name] = fit_limits(known, no_species, no_genus, taxa, temperature)
    return limits


def _view(
    collection: Collection, kinds: dict[int, Kind], plane: str, parameters: Parameters
) -> View:
    table, checked = kinds[FEATURES].table, kinds[EVIDENCE].table
    has, groups = table.rows[plane].notna().to_numpy(), table.groups(str(parameters.split))
    species = np.unique(table.y, return_inverse=True)[1]

    def fitted(kind: Kind) -> Gaussians:
        model = clone(kind.estimator).fit(kind.table.views[plane], species, groups)
        return _compact(model.planes_[0].weighted(kind.weight))

    features, measured = fitted(kinds[FEATURES]), kinds.get(ANATOMY)
    measured = measured if measured and plane in measured.table.planes else None
    checks = _compact(NearestExample().fit(checked.views[plane][has], species[has]).examples_)
    images = collection.table[collection.table["plane"] == plane]
    cameras = images[["height", "width", "um_per_px"]].dropna().drop_duplicates()
    kept = _references(table.rows[has])
    centres = features.centres[~np.isnan(features.centres[:, 0])]
    axes = np.linalg.svd(centres, full_matrices=False)[2][: min(len(centres), _MOST_AXES)].T
    places = features.whiten(table.views[plane][kept.index, 0]) @ axes

    side = min(THUMBNAIL_SIDE, int(np.sqrt(_THUMBNAIL_PIXELS / len(kept) / len(table.planes))))
    small = Extractor("Thumbnails", partial(thumbnail, side=side))
    planned, resolution = [table.images[name] for name in kept[plane]], table.resolution[plane]
    files, spans = zip(
        *(one.load()[0] for one in extract(planned, small, parameters.n_jobs)), strict=True
    )
    labels = kept[[plane, "species", "tree"]].astype(object).where(kept.notna(), None).to_numpy()
    return View(
        resolution=resolution,
        factor=planned[0].preparation.factor,
        soft=planned[0].preparation.soft,
        field=planned[0].preparation.field,
        margins=None if parameters.crop else list(common_margins(images)),
        samples_a_tree=float(np.median(np.unique(groups[has], return_counts=True)[1]).clip(2)),
        cameras=cameras.to_numpy(float).tolist(),
        references=[
            {
                "path": path,
                "species": species,
                "tree": tree,
                "width": resolution and resolution * span,
            }
            for (path, species, tree), span in zip(labels, spans, strict=True)
        ],
        features=features,
        evidence=checks,
        anatomy=fitted(measured) if measured else None,
        ranges=_ranges(measured.table.views[plane][:, 0], species, groups) if measured else None,
        owners=species[has],
        axes=axes.astype(np.float32),
        places=places.astype(np.float32),
        thumbnails=np.frombuffer(b"".join(files), np.uint8),
        ends=np.cumsum([len(file) for file in files]),
    )


def _ranges(measured: np.ndarray, species: np.ndarray, trees: np.ndarray) -> np.ndarray:
    """For each species and character: the least and greatest mean of a tree, and their number."""
    by_tree = pd.DataFrame(characters_of(measured)).groupby([species, trees]).mean()
    return np.dstack([by_tree.groupby(level=0).agg(how) for how in ("min", "max", "count")])


def _compact(fitted: Gaussians) -> Gaussians:
    return Gaussians(*(array.astype(np.float32) for array in fitted))


def _references(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows kept to be shown. If they are too many, species and their trees take turns."""
    within_tree = rows.groupby(["species", "tree"], dropna=False).cumcount()
    turn = within_tree.groupby(rows["species"]).rank(method="first")
    return rows.loc[turn.nsmallest(MOST_REFERENCES).index.sort_values()]
