"""Evidence about the picture itself: its sharpness, noise, scale and tones.

The methods' features are made to shrug these off, so they cannot tell that the camera changed.
"""

import cv2
import numpy as np

_OCTAVES = 5


def evidence(image: np.ndarray) -> np.ndarray:
    """Numbers that do not depend on which way the image is turned."""
    tones = np.quantile(image[::2, ::2], [0.1, 0.3, 0.5, 0.7, 0.9])
    octaves = []
    for _ in range(_OCTAVES):
        smooth = cv2.GaussianBlur(image, (5, 5), 1)
        for detail in (image - smooth, smooth - cv2.GaussianBlur(smooth, (7, 7), 1.4)):
            size = np.abs(detail)
            spread = np.sqrt((size**2).mean()) + 1e-5
            octaves += [np.log(spread), size.mean() / spread, (detail**3).mean() / spread**3]
        image = cv2.pyrDown(image)
    return np.array([*tones, *octaves], np.float32)
