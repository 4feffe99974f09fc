"""Drawing what was found on the image, so that a person can check it."""

import cv2
import numpy as np

from woodlib.anatomy.measurement import Anatomy

_GREENER = (0.7 * np.arange(256)[:, None, None] + (0, 70, 0)).astype(np.uint8)


def outlined(rgb: np.ndarray, found: Anatomy, rays: bool = True) -> np.ndarray:
    """The picture at the working scale: rays in green, vessels in blue, or orange if cut."""
    if not (section := found.section):
        return rgb
    picture = cv2.resize(rgb, section.even.shape[::-1], interpolation=cv2.INTER_AREA)
    if rays:
        cv2.copyTo(cv2.LUT(picture, _GREENER), section.in_ray.view(np.uint8), picture)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    edges = cv2.morphologyEx(section.labels.astype(np.float32), cv2.MORPH_GRADIENT, cross) > 0
    rim = np.flatnonzero(section.in_vessel & edges)
    cut = section.lumens.cut[section.labels.take(rim), None]
    picture.reshape(-1, 3)[rim] = np.where(cut, (255, 130, 0), (0, 60, 255))
    return picture
