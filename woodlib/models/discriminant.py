"""The estimator of `texture` and `deep`: a shrunken linear discriminant for each plane."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from woodlib.models.gaussians import Gaussians, fit_gaussians, joined, nearest_of_each, pooled

# With none of the allowance, species with one tree are named too seldom, and with all of it too
# often. With half, they are named about as often as they occur: see benchmarks/few_trees.py.
ALLOWED = 0.5


class Discriminant(ClassifierMixin, BaseEstimator):
    """Linear discriminant analysis with shrinkage, in which every species counts alike.

    `X` has the shape (samples, features), or (samples, copies, features) where each image comes
    with perturbed copies. The copies stay in their image's row, so no split can part them. The
    features of `n_planes` planes stand side by side, with NaN where a sample lacks one.
    `parts` lists the length and the share of the vote of each kind of feature in a plane.

    `predict_proba` is not calibrated: `Identifier` does that.

    >>> Discriminant().fit([[0, 1], [1, 1], [5, 2], [6, 3]], list("aabb")).predict([[1, 0]])
    array(['a'], dtype='<U1')
    """

    def __init__(
        self, n_planes: int = 1, shrinkage: float = 0.1, parts: Sequence[tuple[int, float]] = ()
    ) -> None:
        self.n_planes = n_planes
        self.shrinkage = shrinkage
        self.parts = parts

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> "Discriminant":
        """`groups` are tree ids. With them, species with fewer trees are not at a disadvantage."""
        self.classes_, species = np.unique(np.asarray(y), return_inverse=True)
        self.planes_: list[Gaussians | None] = []
        for view, has in self._views(X):
            gaussians = self._fit_plane(view, species[has]) if has.any() else None
            if gaussians and groups is not None:
                allowances = self._allowances(
                    gaussians, view, species[has], np.asarray(groups)[has]
                )
                gaussians = gaussians._replace(allowances=allowances)
            self.planes_.append(gaussians)
        return self

    def distances(self, X: ArrayLike) -> np.ndarray:
        """From each sample to each species, averaged over its planes."""
        check_is_fitted(self)
        each = []
        for (view, has), gaussians in zip(self._views(X), self.planes_, strict=True):
            each.append(np.full((len(has), len(self.classes_)), np.nan))
            each[-1][has] = gaussians.distances(view[:, 0]) if gaussians else 0
        return pooled(each)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(-self.distances(X), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classes_[self.distances(X).argmin(axis=1)]

    def _fit_plane(self, view: np.ndarray, species: np.ndarray) -> Gaussians:
        lengths, votes = zip(*self.parts or [(view.shape[-1], 1)], strict=True)
        parts = np.split(view, np.cumsum(lengths)[:-1], axis=-1)
        fitted = [fit_gaussians(X, species, len(self.classes_), self.shrinkage) for X in parts]
        return joined(fitted, votes)

    def _allowances(
        self, fitted: Gaussians, view: np.ndarray, species: np.ndarray, groups: np.ndarray
    ) -> np.ndarray:
        """A share of the amount by which the distance to each species is too long, on average.

        The mean of m trees misses the species' true mean, and that adds (the variance between
        trees) / m to every distance from it. With hundreds of features this is enough to lose a
        species with one tree many of its images to a relative with two.
        """
        tree = np.zeros(len(species), int)  # numbered from 0 within each species
        counts = np.ones(len(self.classes_), int)
        for one in np.unique(species):
            ids, tree[species == one] = np.unique(groups[species == one], return_inverse=True)
            counts[one] = len(ids)
        several = np.flatnonzero(counts > 1)
        variances = []
        means = np.array([view[species == one, 0].mean(axis=0) for one in np.unique(species)])
        # A model learns to overlook the differences between its own trees. So the variance in
        # each half of the species is measured by a model that saw only their first trees.
        for half in filter(len, (several[::2], several[1::2])):
            seen = ~np.isin(species, half) | (tree == 0)
            whiten = self._fit_plane(view[seen], species[seen]).whiten
            in_our_units = fitted.whiten(means).var(axis=0).sum() / (
                whiten(means).var(axis=0).sum() + 1e-12
            )
            for one in half:
                images, trees = view[species == one, 0], tree[species == one]
                each = np.array([images[trees == t].mean(axis=0) for t in range(counts[one])])
                variances.append(whiten(each).var(axis=0, ddof=1).mean() * in_our_units)
        return ALLOWED * np.median(variances or [0]) / counts

    def _views(self, X: ArrayLike) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each plane: the features of the samples that have it, and which those are."""
        X = np.asarray(X)
        views = np.split(X[:, None] if X.ndim == 2 else X, self.n_planes, axis=-1)
        present = [~np.isnan(view[:, 0, 0]) for view in views]
        return [(v if has.all() else v[has], has) for v, has in zip(views, present, strict=True)]


class NearestExample(BaseEstimator):
    """The distance to the nearest training example of each species, for the unfamiliar flag.

    References that came from several cameras form several clusters. One Gaussian would span them
    all, and find a new camera that lies between them familiar. `X` has the shape (samples, copies,
    features); the copies only teach which differences count for little.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> "NearestExample":
        X = np.asarray(X)
        self.classes_, self.owners_ = np.unique(np.asarray(y), return_inverse=True)
        metric = fit_gaussians(X, self.owners_, len(self.classes_), shrinkage=0.1)
        self.examples_ = metric._replace(
            centres=metric.whiten(X[:, 0]), allowances=np.zeros(len(X))
        )
        return self

    def distances(self, X: ArrayLike) -> np.ndarray:
        to_each = self.examples_.distances(np.asarray(X)[:, 0])
        return nearest_of_each(to_each, self.owners_, len(self.classes_))
