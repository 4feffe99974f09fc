"""The estimator of `combined`: one discriminant for texture, and one for anatomy."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from woodlib.models.discriminant import Discriminant

FULL_FIELD = 7  # mm²


class Combined(ClassifierMixin, BaseEstimator):
    """Adds `weight` times the distances of `anatomy` to those of `texture`.

    Each plane's columns are those that the `parts` of `texture` list, then the measurements, then
    the field's area in mm². Only the first plane's measurements are read. A sample without them
    (NaN) is judged by its texture alone. A small field holds few vessels, so below `FULL_FIELD` the
    weight falls with the area.
    """

    def __init__(
        self, texture: Discriminant, anatomy: Discriminant, weight: float = 0.5, n_planes: int = 1
    ) -> None:
        self.texture = texture
        self.anatomy = anatomy
        self.weight = weight
        self.n_planes = n_planes

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        textures, measured = self.divide(X)
        self.weight_ = self.weight_for(X)
        self.texture_ = clone(self.texture).set_params(n_planes=self.n_planes)
        self.classes_ = self.texture_.fit(np.concatenate(textures, axis=-1), y, groups).classes_
        self.anatomy_ = clone(self.anatomy).fit(measured, y, groups)
        return self

    def distances(self, X: ArrayLike) -> np.ndarray:
        """From each sample to each species, averaged over its planes."""
        check_is_fitted(self)
        textures, measured = self.divide(X)
        planes = np.sum([~np.isnan(view[:, 0, 0]) for view in textures], axis=0)
        extra = self.weight_ * self.anatomy_.distances(measured) / planes[:, None]
        return self.texture_.distances(np.concatenate(textures, axis=-1)) + extra

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(-self.distances(X), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classes_[self.distances(X).argmin(axis=1)]

    def divide(self, X: ArrayLike) -> tuple[list[np.ndarray], np.ndarray]:
        """Each plane's texture, and the measurements."""
        views = np.split(np.asarray(X), self.n_planes, axis=-1)
        width = sum(length for length, _ in self.texture.parts)
        return [view[..., :width] for view in views], views[0][:, :1, width:-1]

    def weight_for(self, X: ArrayLike) -> float:
        return self.weight * min(1, float(np.asarray(X)[0, 0, -1]) / FULL_FIELD)
