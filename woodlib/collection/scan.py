"""Decoding every image once, to learn its size, its digest and whether it is sound."""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from woodlib import cache
from woodlib.imagefile import ImageError, ImageSource
from woodlib.parallel import run_all

_SAVE_EVERY = 4000  # images, so that an interrupted audit keeps most of its work


class Facts(NamedTuple):
    height: int = 0
    width: int = 0
    digest: str = ""
    darkest: float = 0.0
    brightest: float = 0.0
    fault: str = ""


def examine(source: ImageSource) -> Facts:
    try:
        levels, white = source.levels()
    except ImageError as fault:
        return Facts(fault=fault.args[1])
    darkest, brightest, *_ = cv2.minMaxLoc(levels)
    height, width = levels.shape
    return Facts(height, width, digest_of(levels, white), darkest / white, brightest / white)


def digest_of(levels: np.ndarray, white: int) -> str:
    if white == 65535 and not np.any(levels[0] % 257) and not np.any(levels % 257):
        levels, white = (levels // 257).astype(np.uint8), 255  # it reads as its 8-bit twin
    digest = hashlib.sha256(f"{levels.shape}{white}".encode())
    digest.update(np.ascontiguousarray(levels).data)
    return digest.hexdigest()[:32]


def scan(sources: Sequence[ImageSource], n_jobs: int) -> list[Facts]:
    """`examine` of each source. A file is decoded again only if it, or the code, has changed."""
    signatures = {path: _signature(path) for path in {source.path for source in sources}}
    # The cache holds one record a folder: a record an image would be slower to open than to make.
    folders = {path: path.rpartition(os.sep)[0] for path in signatures}
    entries = {folder: cache.entry("images", examine, folder) for folder in set(folders.values())}
    records: dict[str, dict] = {folder: cache.load(at) or {} for folder, at in entries.items()}
    facts = {}
    for source in sources:
        signature, known = records[folders[source.path]].get(source, (None, None))
        if known and signature == signatures[source.path]:
            facts[source] = Facts(*known)
    new = sorted(set(sources) - facts.keys())
    _let_clock_tick([signatures[source.path] for source in new])
    for start in range(0, len(new), _SAVE_EVERY):
        some = new[start : start + _SAVE_EVERY]
        title = f"Reading images {start + 1} to {start + len(some)} of {len(new)}"
        found = run_all(examine, some, n_jobs, title, threads=True, batch=32)
        changed = set()
        for source, fact in zip(some, found, strict=True):
            facts[source] = fact
            if not fact.fault:  # which may pass, if it lay in the disk or the memory
                changed.add(folder := folders[source.path])
                records[folder][tuple(source)] = signatures[source.path], tuple(fact)
        for folder in changed:
            with suppress(OSError):  # an audit needs no cache
                cache.store(entries[folder], records[folder])
    return [facts[source] for source in sources]


def _signature(path: str) -> tuple[int, ...]:
    """What changes when a file does. No program can set the ctime back."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each image doubles the time)
    except OSError:
        return (0, 0, 0, 0)
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _let_clock_tick(signatures: list[tuple[int, ...]]) -> None:
    """Wait until a further edit would get a new timestamp. Some disks count in steps of 2 s."""
    newest = max((max(signature[:2]) for signature in signatures), default=0)
    tick = 0.02 if newest % 10**9 else 2.0
    time.sleep(min(tick, max(0.0, newest / 1e9 + tick - time.time())))
