"""Folders laid out as <species>/<image>. Any other layout is refused, not guessed at."""

import os
import re
import shlex
import unicodedata
from collections import Counter
from pathlib import Path

import pandas as pd

from woodlib.collection.names import plane_of
from woodlib.collection.problems import Problem, counted, error, warning
from woodlib.errors import WoodlibError, some_of
from woodlib.imagefile import SUFFIXES

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r", "_build")
_MANIFESTS = ("manifest.csv", "manifest.tsv", "manifest.xlsx")
_LONGITUDINAL = re.compile(
    r"(?i:tangen[tc]i[ae]l|radial)(?![a-z]{2})|(?<![A-Za-z])(?i:tls|rls)(?![A-Za-z])"
)


def manifest_in(folder: Path) -> Path | None:
    found = {path.name.lower(): path for path in folder.iterdir()}
    return next((found[name] for name in _MANIFESTS if name in found), None)


def list_images(folder: Path) -> tuple[list[str], list[Problem]]:
    """The images under `folder` as relative paths, and what else was passed over."""
    images: list[str] = []
    others: list[str] = []
    problems = []

    def unreadable(fault: OSError) -> None:
        problems.append(error(fault.filename, f"The folder cannot be read ({fault.strerror})."))

    for place, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        here = Path(place)
        folders[:] = [n for n in folders if not _is_clutter(n) and not _leads_back(here / n)]
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        for name in files:
            if re.search("[\ud800-\udfff]", prefix + name):
                shown = os.fsencode(prefix + name).decode(errors="replace")
                problems.append(error(shown, "Its name is not valid Unicode. Rename it."))
            elif not _is_clutter(name) and name.lower() not in _MANIFESTS:
                is_image = name.strip().lower().endswith(SUFFIXES)
                (images if is_image else others).append(prefix + name)
    if others:
        passed = f"Passed over {counted(len(others), 'file')}: {some_of(sorted(others))}."
        problems.append(warning(folder, f"{passed} Images are PNG, JPEG, TIFF, BMP or WebP."))
    return sorted(images), problems


def read_folder(folder: Path) -> tuple[pd.DataFrame, list[Problem]]:
    images, problems = list_images(folder)
    placed = [name for name in images if "/" in name]
    if not placed:
        raise WoodlibError(
            " ".join(["It holds no images in species folders.", *(p.message for p in problems)])
            + " Lay it out as <species>/<image>, or give a manifest or an .h5 file."
            + (_advice(folder, "{species}_{}") if images else "")
        )
    _refuse_guessing(folder, placed)
    if loose := [name for name in images if "/" not in name]:
        left = f"Left out {counted(len(loose), 'image')} in no species folder: {some_of(loose)}."
        problems.append(warning(folder, left))
    home = folder.resolve()
    rows = {
        "path": [f"{home}{os.sep}{name}" for name in placed],
        "name": [unicodedata.normalize("NFC", name) for name in placed],
        "species": [name.partition("/")[0] for name in placed],
    }
    return pd.DataFrame(rows, dtype=object), problems


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and folder.resolve() in map(Path.resolve, folder.absolute().parents)


def _refuse_guessing(folder: Path, images: list[str]) -> None:
    deep = [name for name in images if name.count("/") > 1]
    with_planes = _naming_planes(deep or images)
    if deep:
        cause = (
            f"Images lie more than one folder deep, as {deep[0]} does. The levels could be "
            "trees, planes, genera or magnifications."
        )
    elif with_planes:
        cause = f"Its names say that there are planes, as {with_planes[0]} does."
    else:
        return
    patterns = Counter(map(_likely_pattern, (with_planes or deep)[:1000]))
    tables = sorted(path.name for path in folder.glob("*.csv"))
    hint = f" Or, if {tables[0]} there is a manifest, give that file." if tables else ""
    raise WoodlibError(cause + hint + _advice(folder, patterns.most_common(1)[0][0]))


def _naming_planes(images: list[str]) -> list[str]:
    """The images that seem to be tangential or radial. Transverse is what we would assume."""
    spelt = [name for name in images if _LONGITUDINAL.search(name)]
    # These could mean anything, unless both are common.
    short = [
        [name for name in images if re.search(rf"[/_\-. ]({words})[_\-. ]", name, re.IGNORECASE)]
        for words in ("t|tg|tl|tang?", "r|rs|rl|rad")
    ]
    return spelt or (short[0] if 10 * min(map(len, short)) > len(images) else [])


def _likely_pattern(name: str) -> str:
    *folders, file = name.rpartition(".")[0].split("/")
    levels = ["{plane}" if plane_of(part) else "{}" for part in folders]
    free = [at for at, level in enumerate(levels) if level == "{}"]
    binomials = [at for at in free if re.match(r"[A-Z][a-z]+[ _][a-z]{2}", folders[at])]
    if not free:
        return "/".join([*levels, "{species}_{}"])
    species = (binomials or free)[0]
    levels[species] = "{species}"
    if below := [at for at in free if at > species]:
        levels[below[0]] = "{tree}"
    words = [w for w in re.finditer("[A-Za-z]+", file) if plane_of(w[0]) or w[0] in ("T", "t")]
    if "{plane}" in levels or not words:
        return "/".join([*levels, "{}"])
    word = max(words, key=lambda word: (len(word[0]), word.start()))
    around = (file[: word.start()], file[word.end() :])
    stem = "{plane}".join(re.sub(r"[^\W_](.*[^\W_])?", "{}", side) for side in around)
    return "/".join([*levels, stem])


def _advice(folder: Path, pattern: str) -> str:
    out = str(folder / "manifest.csv")
    command = shlex.join(["woodlib", "manifest", str(folder), "--pattern", pattern, "--out", out])
    return f" Say what each part of a path means, by correcting the pattern in:\n  {command}"
