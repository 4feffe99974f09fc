"""Results kept on disk, under a key made of all that they depend on, code included."""

import hashlib
import io
import os
import pickle
import re
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import cloudpickle
import numpy as np
import platformdirs

from woodlib.files import atomic

T = TypeVar("T")

NUMERICAL_PACKAGES = ("numpy", "scipy", "scikit-learn", "scikit-image", "numba", "pandas")
_IMPORT = re.compile(r"^\s*(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)
_LIBRARY_FOLDERS = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]


def folder() -> Path:
    """Where the cache is: `WOODLIB_CACHE`, else the user's cache folder."""
    chosen = os.environ.get("WOODLIB_CACHE") or platformdirs.user_cache_dir("woodlib")
    return Path(chosen).expanduser().absolute()


def key(*parts: Any) -> str:
    """A digest of values. A function or a class counts as its code, with what that imports."""
    stream = io.BytesIO()
    pickler = _KeyPickler(stream, protocol=5)
    pickler.fast = True  # no memo, so equal values give equal bytes
    pickler.dump((_library_versions(), parts))
    return hashlib.sha256(stream.getvalue()).hexdigest()[:32]


def entry(kind: str, *parts: Any) -> Path:
    """The file for a result of this `kind` that depends on `parts`. It may not exist yet."""
    name = key(*parts)
    return folder() / kind / name[:2] / name


def has(path: Path) -> bool:
    """Whether the entry is there. A power cut can leave an empty file, which does not count."""
    try:
        return path.stat().st_size > 0
    except FileNotFoundError:
        return False


def store(path: Path, value: Any) -> None:
    with atomic(path) as draft:
        draft.write_bytes(cloudpickle.dumps(value))


def load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def fill(path: Path, compute: Callable[[], Any]) -> None:
    """Store `compute()` unless it is there. A second run waits, and does not repeat the work."""
    from filelock import FileLock

    if not has(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not has(path):
                store(path, compute())


def remember(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """`function(*args, **kwargs)`, computed once. The arguments must hold all that it reads."""
    path = entry("results", function, args, kwargs)
    fill(path, lambda: function(*args, **kwargs))
    result: T = load(path)
    return result


class _KeyPickler(pickle.Pickler):
    def persistent_id(self, obj: Any) -> str | None:
        if isinstance(obj, np.ndarray) and not obj.dtype.hasobject:
            content = hashlib.sha256(np.ascontiguousarray(obj).reshape(-1).view(np.uint8).data)
            return f"{obj.dtype.descr}{obj.shape}{content.hexdigest()}"
        if not isinstance(obj, type | FunctionType):
            return None
        if obj.__module__ == "__main__" or "<" in obj.__qualname__:
            # Written in a notebook or inside a function: there is no file to stand for it.
            return hashlib.sha256(cloudpickle.dumps(obj)).hexdigest()
        return f"{obj.__module__}.{obj.__qualname__}:{_code_version(obj.__module__)}"


@cache
def _library_versions() -> tuple[str, ...]:
    import cv2  # sold under several package names, so ask the module

    return (cv2.__version__, *map(version, NUMERICAL_PACKAGES))


@cache
def _code_version(module: str) -> str:
    """A library's version, or a digest of one's own module and all that it imports nearby."""
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None)
    if file is None or (package != "woodlib" and file.startswith(tuple(_LIBRARY_FOLDERS))):
        return str(getattr(sys.modules.get(package), "__version__", ""))
    root = Path(file).parents[1 if Path(file).stem == "__init__" else 0]
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name] = _source(root, name)
            imported = _imports(sources[name])
            waiting += (n for n in imported if package != "woodlib" or n.startswith("woodlib"))
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


@cache
def _source(root: Path, module: str) -> str:
    for home in (root, Path(__file__).parents[1]) if module.startswith("woodlib") else (root,):
        base = home.joinpath(*module.split("."))
        for file in (Path(f"{base}.py"), base / "__init__.py"):
            if file.is_file():
                return file.read_text("utf-8", errors="replace")
    return ""


def _imports(source: str) -> Iterator[str]:
    for parent, names, plain in _IMPORT.findall(source):
        yield parent or plain
        yield from (f"{parent}.{name}" for name in re.findall(r"\w+", names))
