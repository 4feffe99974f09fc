"""Results kept on disk. An entry that is absent or damaged is computed again."""

import os
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from woodlib.files import atomic
from woodlib.keys import key

T = TypeVar("T")

_sharing: ContextVar[Path | None] = ContextVar("sharing", default=None)


def folder() -> Path:
    """Where the cache is: `WOODLIB_CACHE`, else the user's cache folder."""
    chosen = os.environ.get("WOODLIB_CACHE") or platformdirs.user_cache_dir("woodlib")
    return _sharing.get() or Path(chosen).expanduser().absolute()


def entry(kind: str, *parts: Any) -> Path | None:
    """The file for a result of this `kind` that depends on `parts`; None if they have no key."""
    name = key(*parts)
    return folder() / kind / name[:2] / name if name else None


def load(path: Path | None) -> Any:
    """The stored value, or None if it is not there whole."""
    with suppress(OSError):
        content = memoryview(path.read_bytes() if path else b"")
        if content[:4] == _checksum(content[4:]):
            return pickle.loads(content[4:])
    return None


def store(path: Path | None, value: Any) -> None:
    if path is None:
        return
    content = pickle.dumps(value, protocol=5)
    try:
        with atomic(path) as draft:
            draft.write_bytes(_checksum(content) + content)
    except PermissionError:
        # Windows replaces no file that another run has open. That run's entry will do.
        if not path.exists():
            raise


def fetch(path: Path | None, compute: Callable[[], T]) -> T:
    """The entry, stored first if need be. A second run waits, and does not repeat the work."""
    from filelock import FileLock

    if path is None:
        return compute()
    if (value := load(path)) is None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if (value := load(path)) is None:
                store(path, value := compute())
    return value


def remember(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """`function(*args, **kwargs)`, computed once. The arguments must hold all that it reads."""
    return fetch(entry("results", function, args, kwargs), lambda: function(*args, **kwargs))


@contextmanager
def sharing(place: Path) -> Iterator[None]:
    """Let models that start alike share their costly steps, through the cache at `place`."""
    undo = _sharing.set(place)
    try:
        yield
    finally:
        _sharing.reset(undo)


def shared(function: Callable[..., T], *args: Any) -> T:
    """A costly step of a model: remembered while `sharing`, so a plain `fit` writes nothing."""
    return remember(function, *args) if _sharing.get() else function(*args)


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content, 1).to_bytes(4)  # from 1, so that a file of zeros fails
