"""A key for all that a result depends on, code included; or none, if that cannot be known.

woodlib vouches for its own code, and for Python's and the numerical libraries' by their versions.
A user's function or class may call or read anything. It has a key only if its author sets its
attribute `cache_version`, and so promises to change that whenever its results may change.
"""

import hashlib
import io
import pickle
import sys
from functools import cache, reduce
from importlib.metadata import version
from types import CodeType, MethodType
from typing import Any

import numpy as np

from woodlib.sourcecode import version_of

_DISTRIBUTIONS = ("numpy", "scipy", "scikit-learn", "scikit-image", "numba", "pandas")
_PYTHON = {"builtins", "collections", "copyreg", "functools", "math", "operator", "pathlib"}
_PLAIN = (str, bytes, int, float, bool, tuple, list, dict, type(None))


def key(*parts: Any) -> str | None:
    """A digest of values and of the code among them.

    None if they hold code that nobody vouches for, or an estimator without a seed.

    >>> key(np.sqrt, 2) == key(np.sqrt, 2), key(lambda: 2)
    (True, None)
    """
    return Reader(parts).key


def same_in_every_process(*parts: Any) -> bool:
    """Whether a worker would run the same code. It may hold another state of an edited module."""
    return Reader(parts).portable


class Reader(pickle.Pickler):
    libraries = {"cv2", "numba", "numpy", "pandas", "scipy", "skimage", "sklearn"} | _PYTHON

    def __init__(self, parts: tuple[Any, ...]) -> None:
        self.stream = io.BytesIO()
        super().__init__(self.stream, protocol=5)
        self.fast = True  # no memo, so equal values give equal bytes
        self.vouched = self.portable = True
        self._version_of = cache(version_of)
        try:
            self.dump((_library_versions(), parts))
        except Exception:  # what cannot be pickled fails in ways of its own
            self.vouched = self.portable = False
        self.key = hashlib.sha256(self.stream.getvalue()).hexdigest()[:32] if self.vouched else None

    def persistent_id(self, obj: Any) -> Any:
        if type(obj) in _PLAIN or isinstance(obj, MethodType):
            return None
        if type(obj) in (np.ndarray, np.memmap) and not obj.dtype.hasobject:  # a subclass has more
            content = hashlib.sha256(np.ascontiguousarray(obj).reshape(-1).view(np.uint8).data)
            return f"{obj.dtype.descr}{obj.shape}{content.hexdigest()}"
        if callable(obj) and hasattr(obj, "__qualname__"):
            return self._code(obj)
        if getattr(obj, "random_state", 0) is None:  # it may give another result each time
            self.vouched = False
        return getattr(obj, "cache_key", None)

    def _code(self, code: Any) -> list[Any]:
        module = getattr(code, "__module__", None) or ""
        package = module.partition(".")[0]
        found: Any = None
        if package == "woodlib" and _is_at_home(code, module):
            found = self._version_of(module)
        elif package in self.libraries and _is_at_home(code, module):
            found = package
        self.portable &= found is not None
        if found is None and "<" not in code.__qualname__:  # a closure holds more than its code
            own = getattr(code, "__dict__", {})  # a subclass does not inherit the promise
            # Its instructions keep it apart from another notebook's code of the same name.
            found = [own["cache_version"], _instructions(code)] if "cache_version" in own else None
        self.vouched &= found is not None
        return [module, code.__qualname__, found]


def _is_at_home(code: Any, module: str) -> bool:
    """False for a wrapper that took the name of what it wraps."""
    names = code.__qualname__.split(".")
    return reduce(lambda at, name: getattr(at, name, None), names, sys.modules.get(module)) is code


def _instructions(code: Any) -> Any:
    if isinstance(code, type):
        return [_instructions(part) for part in vars(code).values() if hasattr(part, "__code__")]
    code = getattr(code, "__code__", code)
    if isinstance(code, CodeType):
        return [code.co_code, code.co_names, [_instructions(value) for value in code.co_consts]]
    return repr(code)


@cache
def _library_versions() -> tuple[Any, ...]:
    import cv2  # sold under several package names, so ask the module

    return (cv2.__version__, *map(version, _DISTRIBUTIONS))
