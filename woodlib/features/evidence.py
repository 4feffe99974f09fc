"""Evidence about the picture itself: its sharpness, noise and scale.

The methods are taught to shrug these off, so their features hardly show that the camera changed.
Colour and tone are left out: they change with every stain.
"""

import cv2
import numpy as np

from woodlib.features.structure import pyramid

_OCTAVES = 5


def evidence(image: np.ndarray) -> np.ndarray:
    """The strength and the evenness of the detail of ten sizes, whichever way the image lies."""
    spectrum = []
    for level in pyramid(image, _OCTAVES):
        smooth = cv2.GaussianBlur(level, (5, 5), 1)
        for detail in (level - smooth, smooth - cv2.GaussianBlur(smooth, (7, 7), 1.4)):
            strength = np.sqrt((detail**2).mean()) + 1e-5
            spectrum += [np.log(strength), np.abs(detail).mean() / strength]
    return np.array(spectrum, np.float32)
