"""numba's compiler, with its cache in woodlib's and not beside the source."""

from collections.abc import Callable
from typing import Any

import numba

from woodlib import cache


def compiled(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use. It releases the GIL, so threads can share the cores."""
    before = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(cache.folder() / "numba")  # type: ignore[attr-defined]
    try:
        # "contract" allows fused multiply-add, and no other liberty with floating point.
        jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
        return jit(function)
    finally:
        numba.config.CACHE_DIR = before  # type: ignore[attr-defined]
