"""Measuring on one core against plain scikit-image: python anatomy.py [MANIFEST]."""

import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
import harness
import numpy as np
from plain_vessels import plain_vessels

from woodlib import measure, read_image
from woodlib.collection.load import list_collection
from woodlib.parallel import one_thread
from woodlib.simulate import Traits, draw_section, species_traits

Images = list[tuple[np.ndarray, float]]


def simulated(traits: Traits, size: int, resolution: float) -> tuple[np.ndarray, float]:
    rgb, _ = draw_section(traits, size=size, resolution=resolution)
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255, resolution


def milliseconds(function: Callable[..., Any], images: Images) -> float:
    """CPU time for an image: the best of three rounds."""
    rounds = []
    for _ in range(3):
        start = time.process_time()
        for image in images:
            function(*image)
        rounds.append(time.process_time() - start)
    return 1000 * min(rounds) / len(images)


def compare(name: str, images: Images) -> None:
    ours, plain = milliseconds(measure, images), milliseconds(plain_vessels, images)
    print(f"{name}: {ours:.1f} ms; plain {plain:.0f} ms ({plain / ours:.1f}×)", flush=True)


def large_field(copies: int) -> float:
    image, resolution = simulated(Traits(), 750, 4)
    with one_thread():
        return milliseconds(measure, [(np.tile(image, (copies, copies)), resolution)])


if __name__ == "__main__":
    with one_thread():
        for size, resolution in ((324, 8.22), (900, 2.94)):
            images = [simulated(species_traits(n), size, resolution) for n in range(12)]
            compare(f"simulated, {size} px at {resolution} µm/px", images)
        for data in sys.argv[1:]:
            rows = list_collection(data).drop_duplicates("species")
            compare(data, [(read_image(row.path), row.um_per_px) for row in rows.itertuples()])
    for copies in (2, 4, 8):
        run = harness.measure(large_field, copies)
        print(f"a field {3 * copies} mm square: {run.result:.0f} ms, {run.gigabytes:.2f} GB")
