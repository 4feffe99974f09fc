"""Evening out what the microscope adds to the wood: magnification, lamp, stain and focus."""

import cv2
import numpy as np

from woodlib.anatomy.regions import disc

PIXEL = 4.0  # µm. Every image is brought to this working scale.
GROUND, WHITE = 100, 200  # the grey levels of the fibres and of an empty lumen, once evened


def even_scale(image: np.ndarray, um_per_px: float) -> np.ndarray:
    """8-bit grey at the working scale, with the brightest pixel near white."""
    if image.dtype not in (np.uint8, np.uint16, np.float32):
        image = image.astype(np.float32)
    size = [round(side * um_per_px / PIXEL) for side in image.shape[::-1]]
    if um_per_px < PIXEL:
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    black, white = min(float(image.min()), 0), float(image.max())
    gain = 240 / (white - black or 1)  # cubic interpolation overshoots a little
    image = cv2.convertScaleAbs(image, alpha=gain, beta=-gain * black)
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)


def even_light(image: np.ndarray) -> np.ndarray:
    """8-bit grey in which fibres are `GROUND` and empty lumens `WHITE`, in the corners too."""
    passed = image / _lamp(image)
    ground = min(float(np.quantile(passed[::5, ::5], 0.35)), 0.95)
    gain = (WHITE - GROUND) / (1 - ground)
    return cv2.addWeighted(passed, gain, passed, 0, WHITE - gain, dtype=cv2.CV_8U)


def _lamp(image: np.ndarray) -> np.ndarray:
    """The empty field: a tilted dome that rests on the brightest lumen of each block."""
    lumens = cv2.erode(image, disc(5))
    block = max(16, max(image.shape) // 12)
    rows, columns = (np.arange(0, side, block) for side in image.shape)
    tops = np.maximum.reduceat(np.maximum.reduceat(lumens, columns, axis=1), rows).ravel()
    tops = tops.clip(max=np.quantile(tops, 0.975))  # a scale bar may be whiter than any lumen
    y, x = np.mgrid[-1 : 1 : len(rows) * 1j, -1 : 1 : len(columns) * 1j].reshape(2, -1)
    terms = np.column_stack([np.ones_like(x), x, y, x * x + y * y])
    weights, stiffness = np.ones(len(tops)), np.diag([0, 0.1, 0.1, 0.1])
    for _ in range(8):  # blocks without a vessel lie below the dome, and lose their say
        weighted = terms.T * weights
        dome = terms @ np.linalg.solve(weighted @ terms + stiffness, weighted @ tops)
        weights = np.where(tops >= dome - 3, 1, 0.001)
    return cv2.resize(dome.reshape(len(rows), -1).astype(np.float32).clip(1), image.shape[::-1])


def even_focus(even: np.ndarray) -> np.ndarray:
    """Sharpen a soft image, in which the walls inside a multiple would otherwise be lost."""
    amount = 0.65 * max(blur_of(even) - 1, 0)
    if not amount:
        return even
    return cv2.addWeighted(even, 1 + amount, cv2.GaussianBlur(even, (0, 0), 2), -amount, 0)


def blur_of(even: np.ndarray) -> float:
    """The variance of the blur, in working pixels: about 1 in a sharp image at 8 µm/px."""
    # The sharper the steepest edges are, the more of their slope a known blur takes away.
    loss = _steepest(even) / _steepest(cv2.GaussianBlur(even, (0, 0), 2))
    return 2**2 / max(loss**2 - 1, 0.4)


def _steepest(image: np.ndarray) -> float:
    sample = image[:-1:7, :-1].astype(np.float32)
    slopes = cv2.magnitude(image[:-1:7, 1:] - sample, image[1::7, :-1] - sample)
    return float(np.quantile(slopes, 0.98)) + 1
