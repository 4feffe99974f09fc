"""Drawing what was found on the image, so that a person can check it."""

import cv2
import numpy as np

from woodlib.anatomy.measurement import Anatomy


def outlined(rgb: np.ndarray, found: Anatomy, rays: bool = True) -> np.ndarray:
    """The picture at the working scale: rays in green, vessels in blue, or orange if cut."""
    if not (section := found.section):
        return rgb
    picture = cv2.resize(rgb, section.even.shape[::-1], interpolation=cv2.INTER_AREA)
    if rays:
        picture[section.in_ray] = 0.7 * picture[section.in_ray] + (0, 70, 0)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    edges = cv2.morphologyEx(section.labels.astype(np.float32), cv2.MORPH_GRADIENT, cross) > 0
    rim = section.in_vessel & edges
    cut = section.lumens.cut[section.labels[rim], None]
    picture[rim] = np.where(cut, (255, 130, 0), (0, 60, 255))
    return picture
