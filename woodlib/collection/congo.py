"""A `woodlib manifest` command for the first paper's images, from the names that they have."""

import re
import shlex
from collections import Counter
from contextlib import suppress
from pathlib import Path

from woodlib.collection.draft import PathPattern
from woodlib.collection.folder import list_images
from woodlib.collection.names import name_key, plane_of
from woodlib.collection.problems import counted
from woodlib.collection.taxonomy import read_taxonomy
from woodlib.errors import WoodlibError

UM_PER_PX = 1.39  # the paper's 1000 pixels are 1388.88 µm
_SPECIMEN = re.compile(r"(?i)tw[-_ ]?\d+[a-z]?")  # only Tervuren's numbers are taken for trees


def labelling_advice(folder: Path) -> str:
    images, _ = list_images(folder)
    if not images:
        return "It holds no images yet. Unpack any archive in it, then run the command again."
    pattern, read = _best_pattern(images)
    if not read:
        return (
            f"No species can be read from paths such as {images[0]!r}. See `woodlib manifest "
            f"--help`, and give the paper's scale with --um-per-px {UM_PER_PX}."
        )
    example, labels = next(iter(read.items()))
    lines = [
        f"The pattern below fits {len(read)} of {counted(len(images), 'image')}.",
        f"It reads {example!r} as {', '.join(f'{key} {labels[key]!r}' for key in labels)}.",
    ]
    if absent := [f"{{{field}}}" for field in ("tree", "plane") if field not in labels]:
        lines += [f"Add {' and '.join(absent)} if the names tell."]
    place = folder.absolute() if str(folder).startswith("-") else folder
    command = ["woodlib", "manifest", str(place), "--pattern", pattern]
    command += ["--um-per-px", str(UM_PER_PX), "--out", str(place / "manifest.csv")]
    return "\n".join([*lines, "To label them, at the paper's scale:", f"  {shlex.join(command)}"])


def _best_pattern(images: list[str]) -> tuple[str, dict[str, dict[str, str]]]:
    """The pattern that reads the most labels, and what it reads from each image that it fits."""
    known = set(map(name_key, read_taxonomy(None)["species"]))
    paths = [image.rpartition(".")[0].split("/") for image in images]
    guesses = Counter(_guess(path, known) for path in paths)
    if not any("{species}" in guess for guess in guesses):
        known = _first_folders_that_differ(paths)
        guesses = Counter(_guess(path, known) for path in paths)
    exact = [guess for guess, _ in guesses.most_common() if "{species}" in guess][:10]
    # For names of any number of words. Not before a tree, whose id would take in the rest.
    loose = [re.sub(r"\{\}([-_ ]+\{\})+(?![^/]*\{tree)", "{}", guess) for guess in exact]
    readings = {pattern: _read(pattern, images) for pattern in dict.fromkeys(loose + exact)}
    return max(readings.items(), key=lambda it: sum(map(len, it[1].values())), default=("", {}))


def _first_folders_that_differ(paths: list[list[str]]) -> set[str]:
    for depth in range(max(map(len, paths)) - 1):
        folders = {path[depth] for path in paths if depth < len(path) - 1}
        if len(folders) > 1 and not any(map(plane_of, folders)):
            return set(map(name_key, folders))
    return set()


def _guess(path: list[str], species: set[str]) -> str:
    """The pattern of one path. Only its separators are kept as they are.

    >>> _guess(["all images", "Afzelia_bella_Tw12_TS2"], {"afzelia bella"})
    '{}/{genus}_{species}_{tree}_{plane}{}'
    """
    found: set[str] = set()

    def field(text: str) -> str:
        stem = text.rstrip("0123456789")
        for name, fits, tail in (
            ("{species}", name_key(text) in species, ""),
            ("{tree}", _SPECIMEN.fullmatch(text), ""),
            ("{plane}", stem.isalpha() and (plane_of(stem) or stem == "T"), "{}" * (stem != text)),
        ):
            if fits and name not in found:
                found.add(name)
                return name + tail
        return "{}"

    def level(text: str) -> str:
        if (whole := field(text)) != "{}":
            return whole
        parts = re.split(r"([-_ ]+)", text)
        words = parts[::2]
        fields = [word and field(word) for word in words]
        for at, (genus, epithet) in enumerate(zip(words, words[1:], strict=False)):
            if "{species}" not in found and f"{genus.lower()} {epithet}" in species:
                found.add("{species}")
                fields[at : at + 2] = "{genus}", "{species}"
        parts[::2] = fields
        return "".join(parts) if set(fields) - {"{}", ""} else "{}"

    return "/".join(map(level, path))


def _read(pattern: str, images: list[str]) -> dict[str, dict[str, str]]:
    matcher, read = PathPattern(pattern), {}
    for image in images:
        with suppress(WoodlibError):
            read[image] = matcher.labels(image)
            read[image].pop("genus", None)
    return read
