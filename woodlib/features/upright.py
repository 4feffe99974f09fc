"""Turning an image so that its main lines, the rays or the grain, run up and down."""

import cv2
import numpy as np

SMALLEST_TURN = 5  # degrees; a smaller turn would blur more than it mends


def upright(image: np.ndarray) -> np.ndarray:
    """The image, turned until its main lines are vertical. Which end is up stays unknown.

    >>> stripes = np.tile(np.sin(np.arange(60, dtype="f4")), (40, 1))
    >>> upright(stripes).shape, upright(stripes.T).shape
    ((40, 60), (40, 60))
    """
    angle = lean(image)
    quarters = round(angle / 90)
    image = np.ascontiguousarray(np.rot90(image, quarters))
    rest = angle - 90 * quarters
    return turn(image, rest) if abs(rest) > SMALLEST_TURN else image


def lean(image: np.ndarray) -> float:
    """By how many degrees the main lines lean clockwise from the vertical: -90 to 90."""
    x, y = cv2.Scharr(image, cv2.CV_32F, 1, 0), cv2.Scharr(image, cv2.CV_32F, 0, 1)
    # Squaring x + iy doubles its angle, so that the two edges of a line agree and do not cancel.
    # Dividing by the size gives each pixel one vote, however strong its edge.
    size = x * x + y * y + 0.001
    real, imaginary = ((x * x - y * y) / size).mean(), (2 * x * y / size).mean()
    return float(np.degrees(np.arctan2(imaginary, real)) / 2)


def turn(image: np.ndarray, degrees: float) -> np.ndarray:
    """Turn anticlockwise, and keep the largest central square that has no empty corner."""
    height, width = image.shape
    radians = np.radians(degrees)
    side = max(1, int(min(height, width) / (abs(np.cos(radians)) + abs(np.sin(radians)))))
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    matrix[:, 2] += (side - width) / 2, (side - height) / 2
    # Cubic interpolation keeps the image about as sharp as one that needed no turn.
    return cv2.warpAffine(
        image, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
