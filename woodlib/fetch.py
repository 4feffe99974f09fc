"""Fetching the first paper's images from their Zenodo record."""

import json
import os
import re
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from filelock import FileLock, Timeout

from woodlib.collection.congo import labelling_advice
from woodlib.download import DownloadError, download, is_intact, read
from woodlib.errors import WoodlibError, some_of

ZENODO = "https://zenodo.org"
CONGO_RECORD = 6611733
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".7z", ".rar")


class _File(NamedTuple):
    name: str
    url: str
    md5: str


def fetch_congo(folder: str | os.PathLike[str], base_url: str = ZENODO) -> str:
    """Download, verify and unpack the record's files into `folder`, and say what arrived.

    A second run fetches only the bytes that are missing. No file that is there is replaced.
    """
    folder = Path(folder).expanduser()
    if folder.exists() and not folder.is_dir():
        raise WoodlibError(f"{folder} is a file. Give a folder for the images.")
    try:
        files = _list_files(base_url.rstrip("/").removesuffix("/records").removesuffix("/api"))
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".woodlib-lock", timeout=0):
            return _fetch_files(files, folder)
    except Timeout:
        raise WoodlibError(f"Another woodlib is writing to {folder}. Let it finish.") from None
    except DownloadError as fault:
        raise WoodlibError(
            f"{fault}\nOr download the files in a browser from "
            f"https://doi.org/10.5281/zenodo.{CONGO_RECORD}, into {folder}."
        ) from None


def _fetch_files(files: list[_File], folder: Path) -> str:
    present = [file for file in files if os.path.lexists(folder / file.name)]
    if foreign := [file.name for file in present if not is_intact(folder / file.name, file.md5)]:
        raise WoodlibError(
            f"{folder} holds {some_of(foreign)}, but not as the record has it. Move it, or choose "
            "another folder."
        )
    lines = [f"{folder} now holds the files of Zenodo record {CONGO_RECORD}, verified:"]
    faults = []
    for file in files:
        if file not in present:
            download(file.url, folder / file.name, file.md5)
        try:
            lines.append(f"  {file.name}{_unpack(folder / file.name)}")
        except WoodlibError as fault:
            lines.append(f"  {file.name} (not unpacked)")
            faults.append(str(fault))
    report = "\n".join([*faults, *lines, labelling_advice(folder)])
    if faults:
        raise WoodlibError(report)
    return report


def _list_files(site: str) -> list[_File]:
    url = f"{site}/api/records/{CONGO_RECORD}"
    answer = read(url)
    try:
        files = [_described(entry, url) for entry in json.loads(answer)["files"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise WoodlibError(f"{url} did not answer with a Zenodo record. Check the URL.") from None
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
    (md5,) = re.findall(r"\A(?:md5:)?([0-9a-f]{32})\Z", entry["checksum"].lower())
    return _File(name, url, md5)


def _unpack(archive: Path) -> str:
    """Unpack into a folder of the archive's name, which appears only when it is complete."""
    suffix = next((end for end in _ARCHIVES if archive.name.lower().endswith(end)), None)
    if suffix is None:
        return ""
    target = archive.with_name(archive.name[: -len(suffix)] or "unpacked")
    if target.exists():
        return f" (not unpacked, as {target.name} is there already)"
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=archive.parent) as scratch:
        draft = Path(scratch, "files")
        draft.mkdir()
        try:
            if suffix in (".7z", ".rar"):
                raise NotImplementedError("woodlib reads only zip and tar")
            if suffix == ".zip":
                with zipfile.ZipFile(archive) as zipped:
                    zipped.extractall(draft)
            else:
                with tarfile.open(archive) as tar:
                    tar.extractall(draft, filter="data")
        except Exception as fault:  # each decompressor has errors of its own
            raise WoodlibError(
                f"{archive} cannot be unpacked ({fault}). Unpack it yourself into {target}, then "
                "run the command again."
            ) from None
        draft.rename(target)
    return f" (unpacked into {target.name})"
