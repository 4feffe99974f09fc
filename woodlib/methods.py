"""The named methods: each is features plus an estimator, with its paper's settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from woodlib.collection import Collection
from woodlib.errors import Unsupported, WoodlibError, suggest
from woodlib.features import deep, sift
from woodlib.features.codebook import BagOfFeatures
from woodlib.features.extraction import Extractor
from woodlib.features.lpq import lpq
from woodlib.features.table import FeatureTable, feature_table
from woodlib.features.texture import PARTS, texture
from woodlib.models.discriminant import Discriminant
from woodlib.models.forest import VoteForest
from woodlib.models.mvrf import MultiViewRandomForest
from woodlib.models.tuning import Neighbours, PlainLda, RbfSvm, Tuned
from woodlib.parameters import Parameters

# "one": the transverse plane. "all": every plane, and at least two; a sample must have each.
# "any": every plane, and a sample may lack some.
PlaneUse = Literal["one", "all", "any"]


@dataclass(frozen=True)
class Method:
    name: str
    extractor: Callable[[Parameters], Extractor]
    estimator: Callable[[Parameters, int], Any]  # takes the number of planes too
    uses: PlaneUse = "one"
    summary: Callable[[Any], np.ndarray] | None = None  # turns keypoints into one vector

    def planes(self, collection: Collection, parameters: Parameters) -> tuple[str, ...]:
        if self.uses == "one":
            return (parameters.planes or ("transverse",))[:1]
        planes = parameters.planes or collection.planes
        if self.uses == "all" and len(planes) < 2:
            raise Unsupported(
                f"{self.name} combines two or more planes, and there is only {planes[0]}. "
                "Use lpq-rf, or give images of another plane in the manifest's plane column."
            )
        return planes

    def features(
        self, collection: Collection, parameters: Parameters, shrink: float = 1
    ) -> FeatureTable:
        """The collection's features, from the cache where they are known."""
        table = feature_table(
            collection,
            self.extractor(parameters),
            parameters,
            self.planes(collection, parameters),
            complete=self.uses != "any",
            shrink=shrink,
        )
        return table.map(self.summary) if self.summary else table


def lpq_extractor(parameters: Parameters) -> Extractor:
    window = parameters.lpq_window
    return Extractor("LPQ", partial(lpq, window=window), resolution=1.39, min_side=window)


def sift_extractor(parameters: Parameters) -> Extractor:
    return Extractor("SIFT", sift.sift, 2.94, 8, sift.MAX_PIXELS, sift.BYTES_PER_PIXEL)


def texture_extractor(parameters: Parameters) -> Extractor:
    return Extractor("Texture", texture, resolution=8.2, min_side=16, bytes_per_pixel=64, side=324)


def deep_extractor(parameters: Parameters) -> Extractor:
    """Raises `Unsupported`, with the remedy, if the network cannot be had."""
    describe = partial(deep.deep, network=deep.identity())
    return replace(texture_extractor(parameters), name="DINOv2", describe=describe)


def _discriminant(
    parts: Any, shrinkage: float, parameters: Parameters, n_planes: int
) -> Discriminant:
    return Discriminant(n_planes, shrinkage, parts)


def _mvrf(parameters: Parameters, n_planes: int) -> MultiViewRandomForest:
    return MultiViewRandomForest(
        n_planes, parameters.forest_size or 500, 15, "oob", parameters.seed
    )


def _lpq_forest(parameters: Parameters, n_planes: int) -> VoteForest:
    return VoteForest(parameters.forest_size or 500, 15, parameters.seed)


def _knn(parameters: Parameters, n_planes: int = 1) -> Pipeline:
    """Unscaled: the features share one unit, and scaling would magnify the rarest codewords."""
    neighbours = Neighbours(1, weights="distance", algorithm="brute")
    grid = {"n_neighbors": [1, 3, 5, 9]}
    return make_pipeline(Tuned(neighbours, grid, parameters.seed))


def _lda(parameters: Parameters, n_planes: int = 1) -> Pipeline:
    return make_pipeline(PlainLda())


def _svm(parameters: Parameters, n_planes: int = 1) -> Pipeline:
    grid = {"C": [10.0, 100.0, 1.0], "sharpness": [0.25, 1.0, 0.06]}
    return make_pipeline(StandardScaler(), Tuned(RbfSvm(), grid, parameters.seed))


def _bof_forest(parameters: Parameters) -> Pipeline:
    return make_pipeline(VoteForest(parameters.forest_size or 750, "sqrt", parameters.seed))


def _bag_then(
    classifier: Callable[[Parameters], Pipeline], size: int, parameters: Parameters, n_planes: int
) -> Pipeline:
    bag = BagOfFeatures(parameters.codebook_size or size, random_state=parameters.seed)
    return Pipeline([("bagoffeatures", bag), *classifier(parameters).steps])


METHODS = {
    method.name: method
    for method in (
        Method("lpq-rf", lpq_extractor, _lpq_forest),
        Method("lpq-concat", lpq_extractor, _lpq_forest, "all"),
        Method("mvrf", lpq_extractor, _mvrf, "all"),
        Method("sift-knn", sift_extractor, _knn, summary=sift.mean_descriptor),
        Method("sift-lda", sift_extractor, _lda, summary=sift.mean_descriptor),
        Method("sift-svm", sift_extractor, _svm, summary=sift.mean_descriptor),
        Method("bof-knn", sift_extractor, partial(_bag_then, _knn, 500)),
        Method("bof-lda", sift_extractor, partial(_bag_then, _lda, 600)),
        Method("bof-svm", sift_extractor, partial(_bag_then, _svm, 500)),
        Method("bof-rf", sift_extractor, partial(_bag_then, _bof_forest, 500)),
        Method("texture", texture_extractor, partial(_discriminant, PARTS, 0.1), "any"),
        Method("deep", deep_extractor, partial(_discriminant, deep.PARTS, 0.2), "any"),
    )
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise WoodlibError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    return METHODS[name]
