import csv
import itertools

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def picture(tmp_path):
    """Write a small image under `tmp_path`. Each is different, unless given the same seed."""
    seeds = itertools.count(1000)

    def write(name, seed=None, size=(12, 16)):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(next(seeds) if seed is None else seed)
        Image.fromarray(random.integers(0, 256, size, np.uint8)).save(path, "png")
        return path

    return write


@pytest.fixture
def manifest(tmp_path, picture):
    """Write a manifest from lines of CSV, and a picture for each path that has none yet."""

    def write(*lines):
        for name, *_ in csv.reader(lines[1:]):
            if name.endswith(".png") and not (tmp_path / name).exists():
                picture(name)
        (tmp_path / "manifest.csv").write_text("\n".join(lines), "utf-8")
        return tmp_path / "manifest.csv"

    return write
