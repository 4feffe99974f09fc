"""numba's compiler, imported on first use, with its machine code kept in woodlib's cache."""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, update_wrapper
from pathlib import Path
from typing import Any

from woodlib import cache


class compiled:
    """Compile a function on first use. It releases the GIL, so threads can share the cores."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        return self.loop(*arguments)

    @cached_property
    def loop(self) -> Any:
        import numba

        # "contract" allows fused multiply-add, and no other liberty with floating point.
        options: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
        loop: Any = numba.njit(self.function, **options)
        loop._cache = _MachineCode(self)
        return loop

    @property
    def _numba_type_(self) -> Any:
        """Lets one compiled function call another."""
        return self.loop._numba_type_


class _MachineCode:
    """numba's own cache would run a damaged file, and refuses to start if it cannot write."""

    cache_path = None

    def __init__(self, function: compiled) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult

        context.refresh()
        stored = cache.load(self._entry(signature, context.codegen()))
        return stored and CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, result: Any) -> None:
        from numba.core import serialize

        if not result.library.has_dynamic_globals:  # addresses hold for this process only
            with suppress(OSError):
                entry = self._entry(signature, result.codegen)
                cache.store(entry, serialize.dumps(result._reduce()))

    def _entry(self, signature: Any, codegen: Any) -> Path | None:
        machine = sys.implementation.cache_tag, codegen.magic_tuple()
        return cache.entry("numba", self.function, repr(signature), machine)
