"""The model file: a zip of `model.json` and NumPy arrays. Nothing in it is code."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from woodlib.errors import WoodlibError
from woodlib.files import atomic

FORMAT = 2
KIND = "woodlib identifier"
MAX_BYTES = 500_000_000  # unpacked


def check_replaceable(path: Path) -> None:
    """Refuse a place that holds anything but a model."""
    if path.is_dir():
        raise WoodlibError(f"{path} is a folder. Name a file for the model: {path / 'model.zip'}.")
    if path.exists() and not _is_model(path):
        raise WoodlibError(
            f"{path} exists and is not a woodlib model, so it is left alone. "
            "Choose another name, or move it."
        )


def write(path: Path, model: dict[str, Any]) -> None:
    """Save nested dictionaries. An array goes to a file of its own, which the JSON names."""
    check_replaceable(path)
    arrays: dict[str, np.ndarray] = {}

    def plain(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[f"{name}.npy"] = value
            return {"array": f"{name}.npy"}
        value = value._asdict() if hasattr(value, "_asdict") else value
        if isinstance(value, dict):
            return {key: plain(part, f"{name}/{key}") for key, part in value.items()}
        return value

    about = plain(model, "arrays")
    text = json.dumps({"kind": KIND, "format": FORMAT} | about, indent=1, ensure_ascii=False)
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A bare ZipInfo has a fixed date, so that equal models are equal files.
        archive.writestr(zipfile.ZipInfo("model.json"), text, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            member = zipfile.ZipInfo(name)
            member.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(member, "w") as file:
                np.save(file, array, allow_pickle=False)


def read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        cause = "It is a folder" if path.is_dir() else "There is no such file"
        raise WoodlibError(f"{path}: {cause}. Give the file that `woodlib train --out` wrote.")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                about = _about(archive)
                if (version := about.pop("format")) > FORMAT:
                    raise WoodlibError(
                        f"{path}: The model has format {version}, which is newer than this "
                        f"woodlib's {FORMAT}. Upgrade woodlib, or train the model again."
                    )
                return dict(_with_arrays(about, archive))
        except WoodlibError:
            raise
        except Exception as error:  # damaged bytes give errors of every kind
            raise damaged(path) from error


def damaged(path: Path) -> WoodlibError:
    return WoodlibError(
        f"{path}: It is not a woodlib model, or it is damaged. Copy it again, or make one with "
        "`woodlib train`."
    )


def _about(archive: zipfile.ZipFile) -> dict[str, Any]:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise ValueError("larger than any model")
    about: dict[str, Any] = json.loads(archive.read("model.json"))
    if about.pop("kind") != KIND:
        raise ValueError("another program's model")
    return about


def _with_arrays(value: Any, archive: zipfile.ZipFile) -> Any:
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return np.load(io.BytesIO(archive.read(value["array"])), allow_pickle=False)
    return {key: _with_arrays(part, archive) for key, part in value.items()}


def _is_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(_about(archive))
    except Exception:
        return False
