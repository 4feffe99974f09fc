"""Whether a ranking of codewords survives a change of seed."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import pairwise_distances_argmin


def ranks(values: ArrayLike) -> np.ndarray:
    """1 for the highest value, 2 for the next, and so on. Ties go in order of position.

    >>> ranks([0.1, 0.7, 0.1]).tolist()
    [2, 1, 3]
    """
    return np.argsort(np.argsort(-np.asarray(values), kind="stable")) + 1


def counterparts(codebook: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each codeword, the nearest one in another codebook, whose numbers are unrelated."""
    return np.asarray(pairwise_distances_argmin(codebook, other))


def still_on_top(
    first: ArrayLike, second: ArrayLike, top: int = 20, counterpart: np.ndarray | None = None
) -> int:
    """How many of the `top` codewords by `first` are among the `top` by `second`.

    If `second` belongs to another codebook, give each codeword's `counterpart` there.

    >>> still_on_top([9, 8, 1, 0], [0, 8, 9, 1], top=2)
    1
    """
    again = ranks(second) <= top
    return int(
        np.sum((ranks(first) <= top) & (again if counterpart is None else again[counterpart]))
    )
