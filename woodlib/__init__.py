"""Wood species identification from microscope images."""

from importlib import import_module
from typing import Any

from woodlib import sourcecode as sourcecode  # first, to see the files before any other is read

# Loaded on first use, so that `import woodlib` and `woodlib --help` start at once.
_HOMES = {
    "read_image": "images",
    "lpq": "features.lpq",
    "lpq_codes": "features.lpq",
    "measure": "anatomy",
    "load_collection": "collection",
    "features_from_frame": "own_features",
    "BagOfFeatures": "features.codebook",
    "MultiViewRandomForest": "models.mvrf",
    "LeaveKTreesOut": "splits",
    "Identifier": "identifier",
    "Parameters": "parameters",
    "WoodlibError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("woodlib")
    if name not in _HOMES:
        raise AttributeError(f"module 'woodlib' has no attribute {name!r}")
    return getattr(import_module(f"woodlib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
