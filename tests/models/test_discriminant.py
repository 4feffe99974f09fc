import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.covariance import shrunk_covariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from woodlib.models.discriminant import Discriminant, NearestExample

RNG = np.random.default_rng(0)
Y = np.repeat(list("abc"), [10, 20, 30])
X = (RNG.normal(size=(60, 6)) + np.repeat(np.eye(3, 6), [10, 20, 30], 0)) @ RNG.normal(size=(6, 6))


def test_without_shrinkage_it_is_scikit_learns_lda_with_equal_priors():
    theirs = LinearDiscriminantAnalysis("lsqr", priors=[1 / 3] * 3).fit(X, Y).decision_function(X)
    ours = -Discriminant(shrinkage=0).fit(X, Y).distances(X) * 6 / 2
    assert ours - ours[:, :1] == pytest.approx(theirs - theirs[:, :1], abs=1e-6)


def test_shrinkage_is_that_of_scikit_learn_on_standardised_features():
    rows = np.r_[0:10, 10:20, 30:40]
    Z, y = scale(X[rows]), Y[rows]
    means = Z.reshape(3, 10, 6).mean(axis=1)
    within = shrunk_covariance(np.cov((Z - means.repeat(10, 0)).T, bias=True), 0.3)
    expected = cdist(Z, means, "mahalanobis", VI=np.linalg.inv(within)) ** 2 / 6
    ours = Discriminant(shrinkage=0.3).fit(X[rows], y).distances(X[rows])
    assert ours == pytest.approx(expected, rel=0.02)


def test_copies_train_like_rows_and_only_the_first_is_asked():
    copy = X + RNG.normal(size=X.shape)
    stacked = Discriminant().fit(np.stack([X, copy], 1), Y)
    flat = Discriminant().fit(np.vstack([X, copy]), np.tile(Y, 2))
    assert stacked.distances(np.stack([X, copy * 9], 1)) == pytest.approx(flat.distances(X))


def test_a_sample_is_judged_by_the_planes_that_it_has():
    two = np.hstack([X, X[::-1]])
    two[::2, 6:] = np.nan
    two[Y == "a", 6:] = np.nan  # and one species has none of the second plane
    distances = Discriminant(n_planes=2).fit(two, Y).distances(two)
    assert np.isfinite(distances).all()
    assert distances[::2] == pytest.approx(Discriminant().fit(X, Y).distances(X)[::2])


def test_each_part_has_its_share_of_the_vote():
    centres = Discriminant(parts=[(5, 0.25), (1, 0.75)]).fit(X, Y).planes_[0].centres ** 2
    assert centres[:, 5].sum() / centres.sum() == pytest.approx(0.75)


def named_among_relatives(spread, groups=True):
    """Species 0 has one tree and its relative 1 has four: how often is 0 the answer for either?

    Their trees vary `spread` times as much as those of the ten other species.
    """
    rng = np.random.default_rng(1)
    means = rng.normal(size=(12, 200))
    means[1] = means[0] + 0.3 * rng.normal(size=200)

    def draw(species):  # a tree of three images for each
        own = np.where(species < 2, spread, 1)[:, None] * rng.normal(size=(len(species), 200))
        images = (means[species] + own).repeat(3, 0)
        return images + 0.5 * rng.normal(size=images.shape), species.repeat(3)

    train, y = draw(np.arange(12).repeat([1] + [4] * 11))
    model = Discriminant(shrinkage=0.9).fit(train, y, np.arange(len(y)) // 3 if groups else None)
    return (model.predict(draw(np.arange(2).repeat(100))[0]) == 0).mean()


def test_a_species_with_one_tree_neither_loses_its_images_nor_takes_its_relatives():
    assert named_among_relatives(0.7, groups=False) < 0.1
    assert 0.3 < named_among_relatives(0.7) < 0.7


def test_it_works_in_scikit_learns_cross_validation():
    assert cross_val_score(Discriminant(), X, Y, cv=3).mean() > 0.45


def test_a_gap_between_two_clusters_of_a_species_is_far_from_it():
    examples = np.array([[-10.0], [-9], [9], [10], [40], [41]])
    model = NearestExample().fit(examples[:, None], list("aaaabb"))
    (among, _), (between, _) = model.distances([[[9.5]], [[0]]])
    assert between / among == pytest.approx((9 / 0.5) ** 2)
