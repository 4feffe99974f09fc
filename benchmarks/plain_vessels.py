"""Vessels by the plain route through scikit-image: a threshold, a watershed, and region shapes."""

import numpy as np
from scipy import ndimage
from skimage import measure, morphology, segmentation, transform

PIXEL = 4.0  # µm


def plain_vessels(image: np.ndarray, um_per_px: float) -> np.ndarray:
    """The diameter in µm of each vessel of a grey image."""
    image = transform.rescale(image, um_per_px / PIXEL, order=3)
    opened = morphology.opening(image, morphology.disk(3))  # without the lumens of fibres
    ground, white = np.quantile(opened, [0.35, 0.995])
    lumens = ndimage.binary_fill_holes(opened > white - 0.4 * (white - ground))

    depth = ndimage.distance_transform_edt(lumens)
    centres = measure.label(morphology.h_maxima(depth, 1))
    labels = segmentation.watershed(-depth, centres, mask=lumens)

    diameters = []
    for region in measure.regionprops(labels):
        ellipse = np.pi / 4 * region.axis_major_length * region.axis_minor_length
        if region.area > 0.9 * ellipse and region.eccentricity < 0.93:
            diameters.append(PIXEL * region.equivalent_diameter_area)
    return np.array(diameters)
