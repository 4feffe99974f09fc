"""LPQ of one image on one core, and LPQ features of 600 files on one core and on two."""

import time
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
from harness import empty_cache, manifest
from plain_lpq import opencv_lpq, scipy_lpq

from woodlib import Parameters, load_collection, lpq, read_image
from woodlib.methods import METHODS
from woodlib.parallel import one_thread


def one_image(image: np.ndarray) -> None:
    for window in (3, 7, 13):
        calls = [partial(form, image, window) for form in (lpq, opencv_lpq, scipy_lpq)]
        ours, opencv, scipy = (1000 * min(repeat(call, number=1, repeat=9)) for call in calls)
        gap = max(np.abs(call() - calls[0]()).sum() for call in calls)
        print(
            f"{image.shape} window {window}: {ours:.2f} ms; OpenCV {opencv:.2f} ms "
            f"({opencv / ours:.1f}×); SciPy {scipy:.0f} ms ({scipy / ours:.0f}×); "
            f"histograms differ by {gap:.4f} in all"
        )


def from_files(data: Path, n_jobs: int) -> tuple[float, float]:
    """Seconds for the audit, which decodes every image once, and then for the features."""
    with empty_cache():
        start = time.perf_counter()
        collection = load_collection(data, n_jobs=n_jobs)
        loaded = time.perf_counter()
        METHODS["lpq-concat"].features(collection, Parameters(n_jobs=n_jobs))
        return loaded - start, time.perf_counter() - loaded


if __name__ == "__main__":
    data = manifest(200, species=77, trees=4, samples=3, size=1000, resolution=1.39)
    paths = load_collection(data).table["path"]
    with one_thread():
        one_image(read_image(paths[0]))
        one_image(read_image(paths[0])[:300, :300].copy())
        floor = min(repeat(lambda: [lpq(read_image(path)) for path in paths], number=1, repeat=3))
    (audit, one), (_, two) = (np.min([from_files(data, n) for _ in range(3)], 0) for n in (1, 2))
    print(f"{len(paths)} files: read_image and lpq alone {floor:.2f} s")
    print(f"  features on one core {one:.2f} s ({one / floor:.2f} of that), on two {two:.2f} s")
    print(f"  {one / two:.2f}× from one core to two; the first audit takes {audit:.2f} s on one")
