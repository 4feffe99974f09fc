"""Choosing what to show: the images, the pairs of species and the errors worth a look."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from woodlib.collection import Collection
from woodlib.evaluation import Predictions
from woodlib.features.preparation import plan_plane
from woodlib.features.table import FeatureTable
from woodlib.images import rescale
from woodlib.methods import lpq_extractor
from woodlib.parameters import Parameters
from woodlib.plots.wood import Picture

RELATIONS = ("same tree", "same species", "other species")


def grey_examples(collection: Collection, parameters: Parameters, most: int = 1) -> list[Picture]:
    """An image of each of the first species, cropped and rescaled as for LPQ, but not stretched."""
    plane = collection.planes[0]
    own = lpq_extractor(parameters).resolution
    planned, resolution, _ = plan_plane(collection, plane, parameters, own)
    species = collection.table.loc[collection.table["plane"] == plane, "species"]
    pictures = []
    for position, name in species.reset_index(drop=True).drop_duplicates().head(most).items():
        image, steps = planned[position].source.read(), planned[position].preparation
        pictures.append(Picture(rescale(image[steps.box], steps.factor), name, resolution))
    return pictures


def tile_picture(features: FeatureTable, row: int, title: str, plane: str | None = None) -> Picture:
    """The pixels that a row's features were taken from."""
    plane = plane or features.planes[0]
    return Picture(features.tile(row, plane), title, features.resolution[plane])


def typical_rows(keypoints: FeatureTable) -> pd.Series:
    """For each species, the row with its median number of keypoints; the richest first."""
    counts = pd.Series([len(found) for found in keypoints.X]).sort_values(kind="stable")
    rows = counts.groupby(keypoints.rows["species"]).agg(lambda own: own.index[len(own) // 2])
    return rows.sort_values(key=lambda row: -row.map(counts), kind="stable")


def confused_pairs(result: Predictions) -> pd.DataFrame:
    """Every pair of species, with its errors in both directions, the most confused first.

    `votes` is the share of votes that the two gave each other, which settles ties.
    """
    species = result.taxonomy.index
    votes = result.probabilities.groupby(result.table["species"]).mean()
    matrices = {
        "errors": result.confusion().to_numpy(),
        "votes": votes.reindex(index=species, columns=species, fill_value=0).to_numpy() / 2,
    }
    first, second = np.triu_indices(len(species), 1)
    pairs = pd.DataFrame(
        {name: (matrix + matrix.T)[first, second] for name, matrix in matrices.items()},
        pd.MultiIndex.from_arrays([species[first], species[second]], names=["first", "second"]),
    )
    return pairs.sort_values(["errors", "votes"], ascending=False)


def surest_errors(result: Predictions, features: FeatureTable, most: int = 4) -> pd.DataFrame:
    """The errors with most votes, one a species, and the training rows that lie nearest to each.

    `like_predicted` is the nearest row of the species that was named, and `like_true` of its own.
    """
    errors = result.table.assign(votes=result.probabilities.max(axis=1))[~result.correct]
    errors = errors.sort_values("votes", ascending=False).drop_duplicates("species").head(most)
    fold = result.table["fold"].reindex(features.rows.index)
    X, y = features.X, features.y

    def nearest(row: int, species: str) -> int:
        candidates = np.flatnonzero((fold != fold[row]) & (y == species))
        return int(candidates[histogram_distances(X[row], X[candidates]).argmin()])

    return errors.assign(
        like_predicted=[nearest(*error) for error in errors["predicted"].items()],
        like_true=[nearest(*error) for error in errors["species"].items()],
    )


def histogram_distances(histogram: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The share of pixels that must change their code to turn `histogram` into each other one.

    >>> histogram_distances(np.array([0.5, 0.5]), np.array([[0.5, 0.5], [0.75, 0.25]])).tolist()
    [0.0, 0.25]
    """
    return cdist([histogram], np.atleast_2d(others), "cityblock")[0] / 2


def distances_by_relation(features: FeatureTable) -> pd.DataFrame:
    """Each row's median distance to the other samples in each of the `RELATIONS` to it.

    `nearest` is the relation of the nearest one. "same species" is from another tree.
    """
    X = features.X.astype(float)
    species = pd.factorize(features.y)[0]
    tree, sample = features.groups("trees"), features.groups("samples")
    rows = []
    for row in range(len(X)):
        others = sample != sample[row]
        distance = histogram_distances(X[row], X)[others]
        relation = ((tree != tree[row]).astype(int) + (species != species[row]))[others]
        medians = {RELATIONS[n]: np.median(distance[relation == n]) for n in np.unique(relation)}
        rows.append(medians | {"nearest": RELATIONS[relation[distance.argmin()]]})
    return pd.DataFrame(rows, columns=[*RELATIONS, "nearest"])
