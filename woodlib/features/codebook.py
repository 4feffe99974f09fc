"""The bag of features: a codebook of typical keypoints, and how often each occurs in an image."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.cluster import MiniBatchKMeans
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from woodlib import cache
from woodlib.errors import Unsupported
from woodlib.parallel import one_thread

_KEYPOINTS_AT_A_TIME = 512  # so that their distances stay in the processor's cache


class BagOfFeatures(TransformerMixin, BaseEstimator):
    """Turns each image's descriptors into a histogram of `codebook_size` codewords.

    `X` holds one array of descriptors, a row a keypoint, for each image. The codebook is learned
    by mini-batch k-means++ from a seeded sample of at most `max_keypoints` of them. Histograms
    are raw counts, so an image without keypoints is all zeros. Images that know their `area`, as
    those from `feature_table` do, are counted per the median area of the training images.

    >>> images = [np.array([[0.0], [0.1], [9.0]]), np.array([[9.1]])]
    >>> np.sort(BagOfFeatures(2, random_state=0).fit_transform(images))
    array([[1., 2.],
           [0., 1.]])
    """

    def __init__(
        self,
        codebook_size: int = 500,
        max_keypoints: int = 50_000,
        batch_size: int = 100,
        random_state: int | None = None,
    ) -> None:
        self.codebook_size = codebook_size
        self.max_keypoints = max_keypoints
        self.batch_size = batch_size
        self.random_state = random_state

    def fit(self, X: Sequence[Any], y: ArrayLike | None = None) -> Self:
        self.codebook_ = cache.shared(clone(self)._cluster, X)
        self.area_ = float(np.median([getattr(image, "area", 1) for image in X]))
        return self

    def codewords(self, descriptors: ArrayLike) -> np.ndarray:
        """The nearest codeword to each of one image's descriptors."""
        check_is_fitted(self)
        points = np.asarray(descriptors, np.float32)
        # |x - c|² is least where x·c - |c|²/2 is greatest, and that is one matrix product.
        halves = (self.codebook_**2).sum(axis=1) / 2
        nearest = np.empty(len(points), np.intp)
        for start in range(0, len(points), _KEYPOINTS_AT_A_TIME):
            some = slice(start, start + _KEYPOINTS_AT_A_TIME)
            closeness = points[some] @ self.codebook_.T
            closeness -= halves
            nearest[some] = closeness.argmax(axis=1)
        return nearest

    def transform(self, X: Sequence[Any]) -> np.ndarray:
        check_is_fitted(self)
        bare = clone(self)  # without what a pipeline leaves on its steps
        bare.codebook_, bare.area_ = self.codebook_, self.area_
        return cache.shared(bare._count, X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"codeword{number}" for number in range(self.codebook_size)], object)

    def _cluster(self, X: Sequence[Any]) -> np.ndarray:
        seed = check_random_state(self.random_state).randint(2**31)
        kmeans = MiniBatchKMeans(
            self.codebook_size,
            batch_size=self.batch_size,
            n_init=1,
            compute_labels=False,
            random_state=_QuickChoice(seed),
        )
        with one_thread():  # on batches this small, threads only wait for each other
            return kmeans.fit(self._sample(X, seed)).cluster_centers_

    def _count(self, X: Sequence[Any]) -> np.ndarray:
        histograms = np.empty((len(X), self.codebook_size))
        with one_thread():
            for row, image in zip(histograms, X, strict=True):
                row[:] = np.bincount(self.codewords(image), minlength=self.codebook_size)
                row *= self.area_ / getattr(image, "area", self.area_)
        return histograms

    def _sample(self, X: Sequence[Any], seed: int) -> np.ndarray:
        """Each keypoint has the same chance. Images are opened one at a time."""
        counts = np.array([len(image) for image in X], np.int64)
        if counts.sum() < self.codebook_size:
            raise Unsupported(
                f"The training images have {counts.sum()} keypoints in all, fewer than the "
                f"{self.codebook_size} codewords. Use a smaller codebook_size, or larger or "
                "sharper images."
            )
        rng = np.random.default_rng(seed)
        total = min(counts.sum(), max(self.max_keypoints, 10 * self.codebook_size))
        shares = rng.multivariate_hypergeometric(counts, total)
        drawn = [
            rng.choice(np.asarray(image), share, replace=False)
            for image, share in zip(X, shares, strict=True)
            if share
        ]
        return np.vstack(drawn, dtype=np.float32)


class _QuickChoice(np.random.RandomState):
    """The same draws. k-means gives the same chances at every step, so they are summed once."""

    chances: Any = None

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        if p is None or not replace or not isinstance(a, int):
            return super().choice(a, size, replace, p)
        if p is not self.chances:
            self.chances, self.sums = p, np.cumsum(p, dtype=float)
            self.sums /= self.sums[-1]
        return self.sums.searchsorted(self.random_sample(size), side="right")


def idf(histograms: ArrayLike) -> np.ndarray:
    """Each codeword's rarity: ln((N + 1) / (df + 1)), where df of the N images hold it.

    >>> idf([[3, 0], [1, 0], [2, 5]]).round(3)
    array([0.   , 0.693])
    """
    present = np.asarray(histograms) > 0
    return np.log((len(present) + 1) / (present.sum(axis=0) + 1))
