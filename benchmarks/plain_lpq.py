"""The two ways to compute LPQ without a compiled loop."""

import cv2
import numpy as np
from scipy.signal import convolve2d

from woodlib.features.lpq import decorrelation, kernels


def scipy_lpq(image: np.ndarray, window: int = 3) -> np.ndarray:
    """The usual port of the authors' Matlab program: separable complex convolutions."""
    flat = np.ones((1, window))
    wave = np.exp(-2j * np.pi * (np.arange(window) - window // 2) / window)[None]
    responses = []
    for column, row in [(flat, wave), (wave, flat), (wave, wave), (wave, wave.conj())]:
        response = convolve2d(convolve2d(image, column.T, "valid"), row, "valid")
        responses += [response.real, response.imag]
    turned = np.dstack(responses) @ decorrelation(window).T
    codes = ((turned > 0) * 2 ** np.arange(8)).sum(axis=2)
    return np.bincount(codes.ravel(), minlength=256) / codes.size


def opencv_lpq(image: np.ndarray, window: int = 3) -> np.ndarray:
    """Eight filters, with the decorrelation folded into their kernels."""
    folded = np.tensordot(decorrelation(window), kernels(window), 1)[:, ::-1, ::-1]
    codes, radius = np.zeros(image.shape, np.uint8), window // 2
    for bit, kernel in enumerate(folded.astype(np.float32)):
        codes |= (cv2.filter2D(image, -1, kernel) > 0).view(np.uint8) * np.uint8(1 << bit)
    counts = cv2.calcHist([codes[radius:-radius, radius:-radius]], [0], None, [256], [0, 256])
    return counts.ravel() / counts.sum()
