"""The two papers' features of a collection, fitted to the planes and image sizes that it has."""

import math
from dataclasses import replace

import numpy as np

from woodlib.collection import Collection
from woodlib.features.preparation import plan_plane
from woodlib.features.table import FeatureTable, feature_table, sample_rows
from woodlib.methods import METHODS, lpq_extractor, sift_extractor
from woodlib.parameters import Parameters

HALVINGS = 4  # in the second paper's sweep


def common_planes(collection: Collection) -> tuple[str, ...]:
    """The collection's planes, less the last ones until two species have a sample with them all."""
    planes = collection.planes
    while len(planes) > 1 and sample_rows(collection, planes, "whole")[0]["species"].nunique() < 2:
        planes = planes[:-1]
    return planes


def lpq_features(collection: Collection, parameters: Parameters) -> FeatureTable:
    """LPQ histograms of the samples that have every plane, so that all models get the same rows."""
    planes = common_planes(collection)
    features = feature_table(collection, lpq_extractor(parameters), parameters, planes)
    notes = [
        f"The {plane} plane is left out: fewer than two species have it with the other planes."
        for plane in collection.planes[len(planes) :]
    ]
    return replace(features, notes=(*features.notes, *notes))


def sift_keypoints(collection: Collection, parameters: Parameters, shrink: int = 0) -> FeatureTable:
    """One plane's keypoints, reduced by `shrink`; by default, no more than SIFT needs."""
    shrink = shrink or halvings(collection, parameters)[0]
    return METHODS["bof-svm"].features(collection, parameters, shrink)


def halvings(collection: Collection, parameters: Parameters) -> list[int]:
    """Up to five values of `shrink`, each twice the last, at which SIFT can take every image."""
    sift = sift_extractor(parameters)
    [plane] = METHODS["bof-svm"].planes(collection, parameters)

    def shapes(shrink: int) -> list[tuple[int, int]]:
        plan = plan_plane(collection, plane, parameters, sift.resolution, shrink)
        return [image.preparation.tile_shape for image in plan.images]

    first = 1
    while max(map(math.prod, shapes(first))) > sift.max_pixels:
        first *= 2
    later = [first * 2**times for times in range(1, HALVINGS + 1)]
    return [first] + [shrink for shrink in later if np.min(shapes(shrink)) >= sift.min_side]
