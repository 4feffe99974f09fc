"""The one table of named methods: each is features plus an estimator, with its paper's settings.

`identify` reads it too, and must start at once. So scikit-learn and pandas are imported on use.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from woodlib.anatomy.features import anatomy
from woodlib.errors import Unsupported, WoodlibError, some_of, suggest
from woodlib.features import deep, sift
from woodlib.features.extraction import Extractor
from woodlib.features.lpq import lpq
from woodlib.features.texture import PARTS, texture
from woodlib.parameters import Parameters

if TYPE_CHECKING:
    from woodlib.collection import Collection
    from woodlib.features.table import FeatureTable

# "one": the transverse plane. "all": every plane, and at least two; a sample must have each.
# "any": every plane, and a sample may lack some. Such a method can make an identifier.
PlaneUse = Literal["one", "all", "any"]


@dataclass(frozen=True)
class Method:
    name: str
    extractor: Callable[[Parameters], Extractor]
    estimator: Callable[[Parameters, int], Any]  # takes the number of planes too
    uses: PlaneUse = "one"
    summary: Callable[[Any], np.ndarray] | None = None  # turns keypoints into one vector
    with_anatomy: bool = False  # whether the measurements follow each plane's features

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
        from woodlib.features.table import feature_table

        planes = self.planes(collection, parameters)

        def table_of(extractor: Extractor) -> FeatureTable:
            complete = self.uses != "any"
            return feature_table(
                collection, extractor, parameters, planes, complete=complete, shrink=shrink
            )

        extractor = self.extractor(parameters)
        table = table_of(extractor)
        if extractor.measures:
            return _noting_unmeasured(table, table.X, alone=True)
        if self.with_anatomy:
            measured = table_of(anatomy_extractor(parameters)).views
            # The usual field, and not each image's own, which might tell of its species.
            tiles = [
                table.images[name].preparation.tile_shape for name in table.rows[planes[0]].dropna()
            ]
            mm2 = (
                np.median(np.prod(tiles, axis=1)) * ((table.resolution[planes[0]] or 0) / 1000) ** 2
            )
            views = {}
            for plane, view in table.views.items():
                extra = np.pad(measured[plane], ((0, 0), (0, 1)), constant_values=mm2)
                views[plane] = np.dstack([view, extra[:, None].repeat(view.shape[1], axis=1)])
            table = replace(table, views=views)
            return _noting_unmeasured(table, measured[planes[0]], alone=False)
        return table.map(self.summary) if self.summary else table

    def using(self, estimator: Any) -> Method:
        """The same features, with another estimator."""
        return replace(self, estimator=partial(_given, estimator))


def lpq_extractor(parameters: Parameters) -> Extractor:
    window = parameters.lpq_window
    return Extractor("LPQ", partial(lpq, window=window), 1.39, min_side=window, frees_gil=True)


def sift_extractor(parameters: Parameters) -> Extractor:
    return Extractor(
        "SIFT", sift.sift, 2.94, 8, sift.MAX_PIXELS, sift.BYTES_PER_PIXEL, frees_gil=True
    )


def texture_extractor(parameters: Parameters) -> Extractor:
    return Extractor("Texture", texture, resolution=8.2, min_side=16, bytes_per_pixel=64, side=324)


def deep_extractor(parameters: Parameters) -> Extractor:
    """Raises `Unsupported`, with the remedy, if the network cannot be had."""
    describe = partial(deep.deep, network=deep.identity())
    return Extractor("DINOv2", describe, 11.9, min_side=16, side=deep.SIDE, frees_gil=True)


def anatomy_extractor(parameters: Parameters) -> Extractor:
    return replace(texture_extractor(parameters), name="Anatomy", describe=anatomy, measures=True)


def _noting_unmeasured(table: FeatureTable, measured: np.ndarray, alone: bool) -> FeatureTable:
    names = table.rows[table.planes[0]]
    lacking = names[np.isnan(measured[:, 0])].dropna().unique()
    why = (
        "That takes a transverse micrograph with its um_per_px: `woodlib measure` gives the reason."
    )
    if np.isnan(measured).all():
        if alone:
            raise Unsupported(f"No vessels could be measured. {why}")
        note = f"No vessels could be measured, so combined is the same as texture. {why}"
    elif len(lacking):
        fate = "can only be guessed at" if alone else "are judged by their texture alone"
        some = some_of(lacking, 3)
        note = f"{len(lacking)} images {fate}, as their vessels could not be measured: {some}."
    else:
        return table
    return replace(table, notes=(*table.notes, note))


def _given(estimator: Any, parameters: Parameters, n_planes: int) -> Any:
    from sklearn.base import clone

    own = clone(estimator)
    return own.set_params(n_planes=n_planes) if "n_planes" in own.get_params() else own


def _discriminant(parts: Any, shrinkage: float, parameters: Parameters, n_planes: int) -> Any:
    from woodlib.models.discriminant import Discriminant

    return Discriminant(n_planes, shrinkage, parts)


def _combined(parameters: Parameters, n_planes: int) -> Any:
    from woodlib.models.combined import Combined

    texture, anatomy = (METHODS[name].estimator(parameters, 1) for name in ("texture", "anatomy"))
    return Combined(texture, anatomy, 0.5, n_planes)


def _mvrf(parameters: Parameters, n_planes: int) -> Any:
    from woodlib.models.mvrf import MultiViewRandomForest

    size = parameters.forest_size or 500
    return MultiViewRandomForest(n_planes, size, 15, random_state=parameters.seed)


def _forest(size: int, max_features: int | str, parameters: Parameters, n_planes: int) -> Any:
    from woodlib.models.forest import VoteForest

    return VoteForest(parameters.forest_size or size, max_features, parameters.seed)


def _knn(parameters: Parameters, n_planes: int) -> Any:
    """Unscaled: the features share one unit, and scaling would magnify the rarest codewords."""
    from sklearn.neighbors import KNeighborsClassifier

    from woodlib.models.tuning import Tuned

    neighbours = KNeighborsClassifier(1, weights="distance", algorithm="brute")
    return Tuned(neighbours, {"n_neighbors": [1, 3, 5, 9]}, parameters.seed)


def _lda(parameters: Parameters, n_planes: int) -> Any:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return LinearDiscriminantAnalysis()


def _svm(parameters: Parameters, n_planes: int) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from woodlib.models.tuning import RbfSvm, Tuned

    grid: dict[str, list[float]] = {"C": [10, 100, 1], "sharpness": [0.25, 1, 0.06]}
    return make_pipeline(StandardScaler(), Tuned(RbfSvm(), grid, parameters.seed))


def _bag_then(classifier: Any, size: int, parameters: Parameters, n_planes: int) -> Any:
    from sklearn.pipeline import make_pipeline

    from woodlib.features.codebook import BagOfFeatures

    bag = BagOfFeatures(parameters.codebook_size or size, random_state=parameters.seed)
    return make_pipeline(bag, classifier(parameters, n_planes))


METHODS = {
    method.name: method
    for method in (
        Method("lpq-rf", lpq_extractor, partial(_forest, 500, 15)),
        Method("lpq-concat", lpq_extractor, partial(_forest, 500, 15), "all"),
        Method("mvrf", lpq_extractor, _mvrf, "all"),
        Method("sift-knn", sift_extractor, _knn, summary=sift.mean_descriptor),
        Method("sift-lda", sift_extractor, _lda, summary=sift.mean_descriptor),
        Method("sift-svm", sift_extractor, _svm, summary=sift.mean_descriptor),
        Method("bof-knn", sift_extractor, partial(_bag_then, _knn, 500)),
        Method("bof-lda", sift_extractor, partial(_bag_then, _lda, 600)),
        Method("bof-svm", sift_extractor, partial(_bag_then, _svm, 500)),
        Method("bof-rf", sift_extractor, partial(_bag_then, partial(_forest, 750, "sqrt"), 500)),
        Method("texture", texture_extractor, partial(_discriminant, PARTS, 0.1), "any"),
        Method("anatomy", anatomy_extractor, partial(_discriminant, (), 0.3)),
        Method("combined", texture_extractor, _combined, "any", with_anatomy=True),
        Method("deep", deep_extractor, partial(_discriminant, deep.PARTS, 0.2), "any"),
    )
}
DEFAULT = "combined"
IDENTIFYING = [name for name, method in METHODS.items() if method.uses == "any"]


def find_method(name: str | Method) -> Method:
    if isinstance(name, Method):
        return name
    if name not in METHODS:
        raise WoodlibError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    return METHODS[name]
