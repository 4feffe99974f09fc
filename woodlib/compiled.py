"""numba's compiler, with its machine code kept in woodlib's cache."""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize

from woodlib import cache


def compiled(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use. It releases the GIL, so threads can share the cores."""
    # "contract" allows fused multiply-add, and no other liberty with floating point.
    loop: Any = numba.njit(nogil=True, error_model="numpy", fastmath={"contract"})(function)
    loop._cache = _MachineCode(loop)
    return loop


class _MachineCode(caching.NullCache):
    """numba's own cache would run a damaged file, and refuses to start if it cannot write."""

    def __init__(self, loop: Any) -> None:
        self.loop = loop

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        stored = cache.load(self._entry(signature, context.codegen()))
        return stored and compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses hold for this process only
            with suppress(OSError):
                entry = self._entry(signature, result.codegen)
                cache.store(entry, serialize.dumps(result._reduce()))

    def _entry(self, signature: Any, codegen: Any) -> Path | None:
        machine = sys.implementation.cache_tag, codegen.magic_tuple()
        return cache.entry("numba", self.loop, repr(signature), machine)
