"""SIFT keypoints, with the settings of Hwang, Kobayashi and Sugiyama."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from woodlib.pixels import fractions

SETTINGS = {"nOctaveLayers": 2, "contrastThreshold": 0.06, "edgeThreshold": 10, "sigma": 1.6}
MAX_PIXELS = 20_000_000
BYTES_PER_PIXEL = 200  # OpenCV doubles the image, and keeps its whole scale space as floats


@dataclass(frozen=True)
class Keypoints:
    """One image's keypoints. As an array, it is their descriptors."""

    places: np.ndarray  # x, y and diameter in pixels, and angle in degrees
    descriptors: np.ndarray  # 128 bytes each

    def __len__(self) -> int:
        return len(self.descriptors)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.descriptors, dtype, copy=copy)


def sift(image: np.ndarray) -> Keypoints:
    """The keypoints of a grey image, of floats or integers. A plain image has none.

    >>> sift(np.zeros((50, 50))).descriptors.shape
    (0, 128)
    """
    detector = cv2.SIFT.create(nfeatures=0, descriptorType=cv2.CV_8U, **SETTINGS)  # type: ignore
    levels = cv2.convertScaleAbs(fractions(image), alpha=255)
    found, descriptors = detector.detectAndCompute(levels, None)
    places = np.array([(*point.pt, point.size, point.angle) for point in found], np.float32)
    return Keypoints(places.reshape(-1, 4), descriptors if found else np.empty((0, 128), np.uint8))


def mean_descriptor(image: np.ndarray | Keypoints) -> np.ndarray:
    """Model 1's feature: the mean of an image's descriptors, or zeros if it has none."""
    descriptors = np.asarray(image)
    return descriptors.sum(axis=0, dtype=np.float64) / max(1, len(descriptors))
