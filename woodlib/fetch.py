"""Downloading the first paper's images from their Zenodo record."""

import os
import shlex
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import pooch
import requests

from woodlib.errors import WoodlibError, some_of

ZENODO = "https://zenodo.org"
CONGO_RECORD = 6611733
_TIMEOUT = 60  # seconds of silence
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


class _File(NamedTuple):
    name: str
    url: str
    checksum: str


def fetch_congo(folder: str | os.PathLike[str], base_url: str = ZENODO) -> str:
    """Download, verify and unpack the record's files into `folder`, and say what arrived.

    A second run fetches only what is missing. No file that is there already is replaced.
    """
    folder = Path(folder).expanduser()
    if folder.exists() and not folder.is_dir():
        raise WoodlibError(f"{folder} is a file. Give a folder for the images.")
    files = _list_files(base_url.rstrip("/").removesuffix("/records").removesuffix("/api"))
    missing = [file for file in files if not (folder / file.name).exists()]
    if foreign := [f.name for f in files if f not in missing and not _is_intact(f, folder)]:
        raise WoodlibError(
            f"{folder} holds {some_of(foreign)}, but not as the record has it. Move it, or choose "
            "another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f"{folder} now holds the files of Zenodo record {CONGO_RECORD}, verified:"]
    for file in files:
        if file in missing:
            _download(file, folder)
        lines.append(f"  {file.name}{_unpack(folder / file.name)}")
    pattern, out = "{species}/{tree}/{plane}_{}", str(folder / "manifest.csv")
    command = ["woodlib", "manifest", str(folder), "--pattern", pattern, "--out", out]
    advice = "Look at how the images are named, and label them by correcting the pattern in:"
    return "\n".join([*lines, advice, f"  {shlex.join(command)}"])


def _list_files(site: str) -> list[_File]:
    url = f"{site}/api/records/{CONGO_RECORD}"
    try:
        response = requests.get(url, timeout=_TIMEOUT)
        response.raise_for_status()
        files = [_described(entry, url) for entry in response.json()["files"]]
    except (requests.JSONDecodeError, LookupError, TypeError, AttributeError):
        raise WoodlibError(f"{url} did not answer with a Zenodo record. Check the URL.") from None
    except requests.RequestException as fault:
        raise WoodlibError(
            f"{url} cannot be reached ({_reason(fault)}). Check the network, or download the "
            f"files in a browser from https://doi.org/10.5281/zenodo.{CONGO_RECORD}."
        ) from None
    if not files:
        raise WoodlibError(f"{url} lists no files. See on its web page whether access is limited.")
    if unsafe := [f.name for f in files if f.name in ("", ".", "..") or {*f.name} & {*"/\\"}]:
        raise WoodlibError(f"{url} lists {some_of(unsafe)}: no plain file name. Check the URL.")
    return files


def _described(entry: dict[str, Any], record_url: str) -> _File:
    """Zenodo's API has two forms: `key` with "md5:…", and `filename` with a bare MD5."""
    name = entry.get("key") or entry["filename"]
    links = entry.get("links", {})
    url = links.get("content") or links.get("download") or links.get("self", "")
    if urlsplit(url).netloc != urlsplit(record_url).netloc:  # a mirror serves its own files
        url = f"{record_url}/files/{quote(name)}/content"
    return _File(
        name, url, entry["checksum"] if ":" in entry["checksum"] else f"md5:{entry['checksum']}"
    )


def _is_intact(file: _File, folder: Path) -> bool:
    algorithm, _, digest = file.checksum.partition(":")
    path = folder / file.name
    return path.is_file() and pooch.file_hash(str(path), algorithm) == digest.lower()


def _download(file: _File, folder: Path) -> None:
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT, chunk_size=2**20)
    try:
        pooch.retrieve(file.url, file.checksum, file.name, folder, downloader=downloader)
    except requests.RequestException as fault:
        cause = f"could not be downloaded ({_reason(fault)})"
    except ValueError:
        cause = "arrived damaged (its checksum is not the record's), and was discarded"
    else:
        return
    raise WoodlibError(f"{file.name} {cause}. Run the command again to go on from there.")


def _reason(fault: requests.RequestException) -> str:
    if fault.response is not None:
        return f"{fault.response.status_code} {fault.response.reason}"
    return type(fault).__name__


def _unpack(archive: Path) -> str:
    """Unpack into a folder of the archive's name, which appears only when it is complete."""
    suffix = next((end for end in _ARCHIVES if archive.name.lower().endswith(end)), None)
    if suffix is None:
        return " (unpack it yourself)" if archive.suffix.lower() in (".7z", ".rar") else ""
    target = archive.with_name(archive.name[: -len(suffix)] or "unpacked")
    if target.exists():
        return f" (not unpacked, as {target.name} is there already)"
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=archive.parent) as scratch:
        draft = Path(scratch, "files").absolute()
        draft.mkdir()
        try:
            if suffix == ".zip":
                pooch.Unzip(extract_dir=str(draft))(str(archive), "download", None)
            else:
                # Before Python 3.12, pooch's Untar would let a member land outside the folder.
                with tarfile.open(archive) as tar:
                    tar.extractall(draft, filter="data")
        except (zipfile.BadZipFile, tarfile.TarError, NotImplementedError) as fault:
            raise WoodlibError(
                f"{archive} cannot be unpacked ({fault}). Unpack it yourself into {target}."
            ) from None
        draft.rename(target)
    return f" (unpacked into {target.name})"
