"""Decoding every image once, to learn its size, its marks, its sketch and whether it is sound."""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from woodlib import cache
from woodlib.imagefile import ImageError, ImageSource, memory_for
from woodlib.images import crop_box
from woodlib.parallel import run_all
from woodlib.screening.copies import Sketch, sketch
from woodlib.screening.marks import find_margins
from woodlib.screening.scale import stated_scale

_SAVE_EVERY = 4000  # images, so that an interrupted audit keeps most of its work


class Facts(NamedTuple):
    height: int = 0
    width: int = 0
    digest: str = ""
    darkest: float = 0.0
    brightest: float = 0.0
    fault: str = ""
    margins: tuple[float, ...] = (0, 0, 0, 0)  # that hold marks: see `find_margins`
    stated: float | None = None  # the file's own µm/px


def examine(source: ImageSource) -> Facts:
    try:
        levels, white = source.levels()
        with memory_for(source):
            digest, (margins, drawing) = digest_of(levels, white), _look(levels, white)
    except ImageError as fault:
        return Facts(fault=fault.args[1])
    with suppress(OSError):
        cache.store(_sketch_entry(digest), drawing)
    darkest, brightest = (level / white for level in cv2.minMaxLoc(levels)[:2])
    stated = None if source.dataset else stated_scale(source.path)
    return Facts(len(levels), levels.shape[1], digest, darkest, brightest, "", margins, stated)


def load_sketch(source: ImageSource, digest: str) -> Sketch:
    """Sketches are kept apart from the facts, which every run has to read."""
    return cache.load(_sketch_entry(digest)) or _look(*source.levels())[1]


def _sketch_entry(digest: str) -> Path | None:
    return cache.entry("sketches", sketch, digest)


def _look(levels: np.ndarray, white: int) -> tuple[tuple[float, ...], Sketch]:
    grey = cv2.convertScaleAbs(levels, alpha=255 / white)
    margins = find_margins(grey)
    return margins, sketch(grey[crop_box(grey.shape, margins)])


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
