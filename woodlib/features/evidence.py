"""Evidence about the picture itself: its sharpness, noise and scale.

The methods are taught to shrug these off, so their features hardly show that the camera changed.
Colour and tone are left out: they change with every stain.
"""

import cv2
import numpy as np

from woodlib.features.structure import pyramid
from woodlib.images import as_jpeg, rescale

_OCTAVES = 5


def evidence(image: np.ndarray, copies: bool = True) -> np.ndarray:
    """The image's `spectrum` and, for training, that of copies which should raise no flag."""
    harmless = [jpeg(image), rescale(image, 0.9), rescale(image, 1.1)] if copies else []
    return np.array([spectrum(one) for one in (image, *harmless)], np.float32)


def jpeg(image: np.ndarray, quality: int = 75) -> np.ndarray:
    """The image as it comes back from a JPEG file."""
    file = np.frombuffer(as_jpeg(cv2.convertScaleAbs(image, alpha=255), quality), np.uint8)
    return np.divide(np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE)), 255, dtype=np.float32)


def spectrum(image: np.ndarray) -> list[float]:
    """The strength and the evenness of the detail of ten sizes, whichever way the image lies."""
    numbers = []
    for level in pyramid(image, _OCTAVES):
        smooth = cv2.GaussianBlur(level, (5, 5), 1)
        for detail in (level - smooth, smooth - cv2.GaussianBlur(smooth, (7, 7), 1.4)):
            strength = np.sqrt((detail**2).mean()) + 1e-5
            numbers += [np.log(strength), np.abs(detail).mean() / strength]
    return numbers
