"""Random numbers in the forms that the simulator needs."""

import math
from typing import Any

import cv2
import numpy as np

_PURPOSES = ("family", "genus", "species", "tree", "slide", "sample", "image")


def stream(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    """Random numbers of one thing's own, which nothing else in the collection can disturb."""
    key = (_PURPOSES.index(purpose), *indices)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def scatter(rng: np.random.Generator, spread: Any, shape: Any = None) -> Any:
    """Positive factors with a mean of 1 and a coefficient of variation of about `spread`."""
    return np.exp(spread * np.clip(rng.standard_normal(shape), -2.5, 2.5) - spread**2 / 2)


def waves(rng: np.random.Generator, shape: tuple[int, ...], across: float, along: float) -> Any:
    """Smooth noise of about unit size, which changes every `across` rows and `along` columns."""
    knots = (math.ceil(shape[0] / across) + 1, math.ceil(shape[1] / along) + 1)
    rows = shape[0] if across == 1 else knots[0]
    noise = rng.standard_normal((rows, knots[1]), dtype=np.float32)
    return cv2.resize(noise, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
