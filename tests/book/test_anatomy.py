import cv2
import numpy as np
import pandas as pd
import pytest

from woodlib import Parameters, load_collection
from woodlib.book.anatomy import labels_from_masks, term_shares, tidy_label, touched
from woodlib.book.published import published
from woodlib.errors import Unsupported
from woodlib.features.papers import sift_keypoints
from woodlib.simulate import PARTS, TISSUES, Mask
from woodlib.simulate.masks import write_mask


def test_the_papers_labels_keep_their_meaning_and_its_corners_number_fourteen():
    labels = {number: published("hwang", number)["anatomy"] for number in (2, 3)}
    assert all(tidy_label(text.lower()) == text for text in pd.concat(labels))
    counts = term_shares(labels)[2] * 20
    assert counts.round().to_dict() == {
        "CC": 14, "CL": 6, "V": 8, "WF": 4, "R": 5, "AP": 1, "general": 6
    }  # fmt: skip


def test_a_keypoint_touches_what_lies_within_one_diameter():
    tissue = np.full((20, 40), TISSUES.index("ray"))
    tissue[:, :20] = TISSUES.index("vessel")
    part = np.full((20, 40), PARTS.index("lumen"))
    part[:, 19:21] = PARTS.index("wall")
    xy = np.array([[5, 10], [20, 10], [24, 10], [24, 10], [39, 0]])
    assert touched(Mask(tissue, part), xy, np.array([3, 3, 3, 6, 3])).tolist() == [
        # lumen, V, WF, R, AP
        [1, 1, 0, 0, 0],
        [0, 1, 0, 1, 0],
        [1, 0, 0, 1, 0],
        [1, 1, 0, 1, 0],
        [1, 0, 0, 1, 0],
    ]


class BrightOrDark:
    """A codebook whose words are known: 0 for the wide bright spots, 1 for the narrow dark ones."""

    codebook_size = 3

    def __init__(self, factor):
        self.factor = factor

    def codewords(self, found):
        return (found.places[:, 2] / self.factor < 12).astype(int)


@pytest.fixture
def spotted(tmp_path):
    """Bright vessel lumina and dark corners of rays, on fibres."""
    image = np.full((240, 320), 128, np.uint8)
    image[:, -10:], image[:, -20:-10] = 0, 255  # so that the stretch changes nothing
    tissue = np.full(image.shape, TISSUES.index("fibre"), np.uint8)
    part = np.full(image.shape, PARTS.index("wall"), np.uint8)
    for centre, radius, grey, name, where in [
        ((90, 70), 14, 255, "vessel", "lumen"),
        ((150, 100), 6, 0, "ray", "cell corner"),
    ]:
        cv2.circle(image, centre, radius, grey, -1)
        cv2.circle(tissue, centre, 2 * radius + 2, TISSUES.index(name), -1)
        cv2.circle(part, centre, 3, PARTS.index(where), -1)
    for name, blur in {"a.png": 2, "b.png": 2.2}.items():
        cv2.imwrite(str(tmp_path / name), cv2.GaussianBlur(image, (0, 0), blur))
        write_mask(Mask(tissue, part), tmp_path / name)
    (tmp_path / "manifest.csv").write_text("path,species,um_per_px\na.png,Acer,3\nb.png,Ulmus,3\n")
    return load_collection(tmp_path, n_jobs=1)


@pytest.mark.parametrize(
    "settings", [{}, {"resolution": 5}, {"crop": "20,0,40,0", "augment": "ogrn", "resolution": 4}]
)
def test_masks_name_codewords_however_the_image_was_prepared(spotted, settings):
    whole = Parameters(n_jobs=1, crop="0")  # the drawing's flat ground would be cut as a border
    keypoints = sift_keypoints(spotted, whole.but(**settings))
    labels = labels_from_masks(keypoints, BrightOrDark(3 / settings.get("resolution", 3)))
    assert labels.to_dict() == {0: "CL-V", 1: "CC-R"}


def test_wood_without_masks_is_not_named(spotted, tmp_path):
    (tmp_path / "a.mask").unlink()
    with pytest.raises(Unsupported, match="no masks"):
        labels_from_masks(sift_keypoints(spotted, Parameters(n_jobs=1)), BrightOrDark(1))
