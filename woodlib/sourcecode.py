"""The version of woodlib's own code, part by part, as this process runs it."""

import hashlib
from functools import cache
from pathlib import Path

# A part uses no code outside it that can change a result. So an edit elsewhere discards nothing.
_SCREENS = ("screening.copies", "screening.marks", "screening.scale")
_READERS = (*_SCREENS, "collection.scan", "imagefile", "images", "pixels", "tiff")
_FEATURES = (*_READERS, "compiled", "features")
_ANATOMY = (*_FEATURES, "anatomy")
_MODELS = ("compiled", "crossval", "models", "splits")
_SIMULATOR = ("compiled", "simulate")
_PARTS = (_READERS, _FEATURES, _ANATOMY, _MODELS, _SIMULATOR)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


# Taken by `import woodlib`, before any other module is read.
_HOME = Path(__file__).parent
_FILES = {
    ".".join(path.relative_to(_HOME).with_suffix("").parts): (path, _stamp(path))
    for path in sorted(_HOME.rglob("*.py"))
}


def version_of(module: str) -> str | None:
    """A digest of the part of woodlib that `module` works with; outside the parts, of it all.

    None if one of those files changed after `import woodlib`: either text may be the one that runs.
    """
    name = module.removeprefix("woodlib.")
    if name not in _FILES and f"{name}.__init__" not in _FILES:
        return None
    files = _part(name)
    return _digest(files) if all(_stamp(path) == stamp for path, stamp in files) else None


@cache
def _part(name: str) -> tuple[tuple[Path, tuple[int, int] | None], ...]:
    def within(module: str, part: tuple[str, ...]) -> bool:
        return any(f"{module}.".startswith(f"{member}.") for member in part)

    part = next((part for part in _PARTS if within(name, part)), None)
    return tuple(file for module, file in _FILES.items() if not part or within(module, part))


@cache
def _digest(files: tuple[tuple[Path, tuple[int, int] | None], ...]) -> str:
    # As text, so that a checkout with Windows line ends can share a cache.
    return hashlib.sha256("\0".join(p.read_text("utf-8") for p, _ in files).encode()).hexdigest()
