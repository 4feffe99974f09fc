import math

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import MiniBatchKMeans

from woodlib import BagOfFeatures, LeaveKTreesOut, Parameters, load_collection, read_image
from woodlib.crossval import cross_predict
from woodlib.errors import Unsupported
from woodlib.features.codebook import idf
from woodlib.features.sift import mean_descriptor, sift
from woodlib.methods import METHODS


def images(count, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.integers(256, size=(rng.integers(20, 900), 128), dtype="u1") for _ in range(count)]


def test_histograms_count_the_nearest_codewords():
    X = [*images(5), np.empty((0, 128), "u1")]
    bag = BagOfFeatures(12, random_state=0).fit(X)
    nearest = [cdist(image, bag.codebook_).argmin(axis=1) for image in X]
    assert bag.transform(X).tolist() == [np.bincount(n, minlength=12).tolist() for n in nearest]
    assert (clone(bag).fit(X).codebook_ == bag.codebook_).all()


def test_counts_are_per_unit_area():
    class WithArea(np.ndarray):
        area = 100

    small = images(1)[0].view(WithArea)
    large = np.tile(small, (4, 1)).view(WithArea)
    large.area = 400
    histograms = BagOfFeatures(5, random_state=0).fit([small]).transform([small, large])
    assert histograms[1] == pytest.approx(histograms[0])


@pytest.mark.parametrize("method", ["bof-knn", "bof-svm"])
def test_no_test_keypoint_reaches_the_codebook(monkeypatch, method):
    X = np.empty(12, object)
    X[:] = images(12, seed=len(method) + ord(method[-1]))
    for number, image in enumerate(X):
        image[:, 0] = number  # each keypoint says which image it is from
    y, trees = np.repeat(["a", "b"], 6), np.tile([1, 1, 2, 2, 3, 3], 2)
    sampled, sample = [], BagOfFeatures._sample

    def watch(*args):
        keypoints = sample(*args)
        sampled.append(set(keypoints[:, 0]))
        return keypoints

    monkeypatch.setattr(BagOfFeatures, "_sample", watch)
    model = METHODS[method].estimator(Parameters(codebook_size=8), 1)
    cross_predict(model, X, y, LeaveKTreesOut(), trees, 1)
    assert sampled == [set(train) for train, _ in LeaveKTreesOut().split(X, y, trees)]

    other = METHODS["bof-rf"].estimator(Parameters(codebook_size=8, forest_size=5), 1)
    cross_predict(other, X, y, LeaveKTreesOut(), trees, 1)
    assert len(sampled) == 3, "the classifiers of a fold share its codebook"


def test_too_few_keypoints_are_named():
    with pytest.raises(Unsupported, match="7 keypoints in all, fewer than the 500 codewords"):
        BagOfFeatures().fit([np.ones((7, 128)), np.ones((0, 128))])


def test_idf_gives_the_top_of_the_papers_table_3():
    assert idf((np.arange(334) < 274)[:, None]) == pytest.approx([math.log(335 / 275)])


def test_sift_is_opencvs_with_the_papers_settings(wood):
    grey = np.uint8(load_collection(wood).sources()[0].read() * 255 + 0.5)
    expected = cv2.SIFT_create(0, 2, 0.06, 10, 1.6).detectAndCompute(grey, None)[1]
    found = sift(grey / 255)
    assert len(found) > 20
    assert (found.descriptors == expected).all()
    assert mean_descriptor(found) == pytest.approx(expected.mean(axis=0), rel=1e-4)


def test_a_12_bit_image_gives_the_keypoints_of_its_8_bit_twin(wood, tmp_path):
    grey = np.uint8(load_collection(wood).sources()[0].read() * 255)
    cv2.imwrite(str(tmp_path / "8.png"), grey)
    cv2.imwrite(str(tmp_path / "12.png"), grey.astype(np.uint16) * 16)
    eight, twelve = (len(sift(read_image(tmp_path / f"{bits}.png"))) for bits in (8, 12))
    assert twelve == pytest.approx(eight, rel=0.1)
    assert eight > 20


def test_the_codebook_is_that_of_plain_mini_batch_k_means():
    X, bag = images(8), BagOfFeatures(30, random_state=3)
    seed = np.random.RandomState(3).randint(2**31)
    theirs = MiniBatchKMeans(30, batch_size=100, n_init=1, random_state=seed)
    assert (bag.fit(X).codebook_ == theirs.fit(bag._sample(X, seed)).cluster_centers_).all()
