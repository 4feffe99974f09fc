import cv2
import numpy as np
import pytest

from woodlib import BagOfFeatures, Parameters, load_collection
from woodlib.features.patches import centres, codeword_patches, patch
from woodlib.features.sift import sift
from woodlib.methods import METHODS
from woodlib.simulate import simulated_collection


def test_a_keypoint_is_centred_on_its_spot():
    y, x = np.indices((64, 64))
    found = sift(np.exp(-((x - 40) ** 2 + (y - 21) ** 2) / 18))
    assert centres(found.places)[0] == pytest.approx([40, 21], abs=0.08)


def test_a_patch_is_the_same_after_the_image_is_turned():
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((129, 129), np.float32), (0, 0), 2)
    image = cv2.normalize(noise, None, 0, 1, cv2.NORM_MINMAX)
    turned = np.rot90(image).copy()
    before, after = sift(image), sift(turned)
    distances = np.linalg.norm(before.descriptors[:, None] * 1.0 - after.descriptors, axis=2)
    differences = [
        abs(patch(image, place) - patch(turned, after.places[twin])).mean()
        for place, twin in zip(before.places, distances.argmin(axis=1), strict=True)
    ]
    assert np.median(differences) < 0.01 < image.std() / 5


def test_a_gallery_holds_distinct_patches_of_its_own_codeword():
    folder = simulated_collection(species=2, trees=1, samples=1, size=64, n_jobs=1)
    keypoints = METHODS["bof-svm"].features(load_collection(folder, n_jobs=1), Parameters(n_jobs=1))
    bag = BagOfFeatures(40, random_state=0).fit(keypoints.X)
    histograms = bag.transform(keypoints.X)
    owners = {}
    for row, stored in enumerate(keypoints.X):
        found, image = stored.load(), keypoints.tile(row)
        for place, codeword in zip(found.places, bag.codewords(found), strict=True):
            owners[patch(image, place, 8).tobytes()] = codeword
    gallery = codeword_patches(keypoints, bag, histograms, range(40), count=6, span=8)
    for codeword, patches in gallery.items():
        distinct = {one.tobytes() for one in patches}
        assert len(distinct) == min(6, histograms[:, codeword].sum())
        assert {owners[one] for one in distinct} <= {codeword}
