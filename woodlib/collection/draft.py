"""Drafting a manifest from the names of folders and files."""

import os
import re
import shlex
from difflib import get_close_matches
from pathlib import Path

import pandas as pd
import parse

from woodlib import cache
from woodlib.collection import names
from woodlib.collection.folder import list_images
from woodlib.collection.problems import counted
from woodlib.collection.taxonomy import look_up, read_taxonomy
from woodlib.errors import WoodlibError, some_of, suggest
from woodlib.files import atomic, write_csv
from woodlib.parameters import Parameters

_FIELDS = ("species", "genus", "family", "tree", "sample", "plane", "um_per_px")
_PLANE_WORDS = sorted(" ".join(["t", *names.PLANE_SPELLINGS.values()]).split(), key=len)[::-1]
_PLANE = f"(?:{'|'.join(_PLANE_WORDS)})(?:_section)?".replace("_", "[-_ ]?")

Place = str | os.PathLike[str]


def draft_manifest(
    folder: Place,
    pattern: str,
    out: Place,
    um_per_px: float | None = None,
    taxonomy: Place | None = None,
) -> str:
    """Write a manifest of the images whose paths match `pattern`, and say what did not match.

    In a pattern such as `{species}/{tree}/{plane}_{}`, each name becomes a column, and `{}`
    stands for anything. Families come from `taxonomy`, by default the first paper's.
    """
    folder, out = Path(folder).expanduser(), Path(out).expanduser()
    if not folder.is_dir():
        raise WoodlibError(f"{folder} is not a folder. Give the folder that holds the images.")
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise WoodlibError(f"{out} cannot be the manifest. Give a file name that ends in .csv.")
    scale = Parameters(resolution=um_per_px).resolution
    known = read_taxonomy(Path(taxonomy).expanduser() if taxonomy else None)
    matcher = PathPattern(pattern)
    images, problems = list_images(folder)
    start = Path(os.path.relpath(folder.resolve(), out.parent.resolve()))
    rows, unmatched = [], []
    for image in images:
        try:
            rows.append({"path": (start / image).as_posix()} | matcher.labels(image))
        except WoodlibError as cause:
            unmatched.append(f"{image}: {cause}")
    if not rows:
        examples = "".join(f"\n  {line}" for line in unmatched[:5]) or " It holds no images."
        raise WoodlibError(f"No image in {folder} matches the pattern {pattern}.{examples}")

    table = pd.DataFrame(rows)
    table["species"] = table["species"].map(names.one_spelling(table["species"]))
    if "plane" in table:
        table["plane"] = table["plane"].map(names.planes_of(table["plane"])).fillna(table["plane"])
    species = sorted(set(table["species"]))
    taxa = look_up(species, known)
    for at, rank in enumerate(("genus", "family")):
        if taxa and rank not in table:
            table[rank] = table["species"].map({name: taxa[name][at] for name in taxa})
    if scale:
        table["um_per_px"] = scale
    _write(table, out)

    first = ", ".join(f"{label} {value}" for label, value in table.iloc[0].dropna().items())
    lines = [
        f"Wrote {out}: {counted(len(table), 'image')} of {counted(len(species), 'species')}.",
        f"The first row: {first}",
    ]
    if unmatched:
        lines += [f"Left out {counted(len(unmatched), 'image')} that did not match:"]
        lines += [f"  {line}" for line in unmatched]
    if "family" not in rows[0] and (unplaced := [name for name in species if name not in taxa]):
        lines += [f"The taxonomy has no family for {counted(len(unplaced), 'species')}:"]
        lines += [f"  {name}" for name in unplaced]
    if matcher.doubts:
        lines += [f"These names can be split in more than one way: {some_of(matcher.doubts, 5)}."]
    if "tree" not in table:
        lines += ["It has no tree column. Add one, or nothing can be scored on unseen trees."]
    lines += map(str, problems)
    return "\n".join([*lines, f"Look it over, then run: woodlib check {shlex.quote(str(out))}"])


class PathPattern:
    """A pattern, matched level by level so that no field runs over a slash."""

    def __init__(self, pattern: str) -> None:
        pattern = names.tidy(pattern).replace("\\", "/").removeprefix("./").strip("/")
        self.levels = pattern.split("/")
        self.doubts: list[str] = []
        fields = re.findall(r"\{(\w*)\}", pattern)
        if re.search("[{}]", re.sub(r"\{([A-Za-z]\w*)?\}", "", pattern)):
            raise WoodlibError(f"In the pattern {pattern}, write each field as {{name}} or {{}}.")
        for field in filter(None, fields):
            meant = names.column_of(field)
            if meant == "path" or not meant and get_close_matches(field, _FIELDS, cutoff=0.75):
                raise WoodlibError(f"A pattern has no field {field!r}. {suggest(field, _FIELDS)}")
        if "species" not in map(names.column_of, fields):
            raise WoodlibError(f"The pattern {pattern} has no {{species}}. Say where that name is.")
        self.shortest, self.longest = (self._parsers(text) for text in (".+?", ".+"))

    def _parsers(self, text: str) -> list[parse.Parser]:
        def typed(field: re.Match[str]) -> str:
            name = names.column_of(field[1]) or field[1]
            return f"{{{name}:{'Plane' if name == 'plane' else 'Text'}}}"

        kinds = {
            kind: parse.with_pattern(regex)(lambda found: found)
            for kind, regex in (("Plane", _PLANE), ("Text", text))
        }
        return [parse.compile(re.sub(r"\{(\w*)\}", typed, level), kinds) for level in self.levels]

    def labels(self, image: str) -> dict[str, str]:
        parts = [names.tidy(part) for part in image.split("/")]
        if len(parts) != len(self.levels):
            raise WoodlibError(f"it has {len(parts)} levels, and the pattern {len(self.levels)}")
        if not re.search(r"\.(\{\w*\}|[A-Za-z]+)$", self.levels[-1]):
            parts[-1] = parts[-1].rpartition(".")[0]
        labels, other = self._fields(parts, self.shortest), self._fields(parts, self.longest)
        if labels["species"] != other["species"]:
            raise WoodlibError(
                f"its species could be {labels['species']!r} or {other['species']!r}. Give each "
                "word a field, as in {genus}_{species}_{}"
            )
        if labels != other:
            self.doubts.append(image)
        labels["species"] = names.full_name(labels.get("genus", ""), labels["species"])
        return labels

    def _fields(self, parts: list[str], parsers: list[parse.Parser]) -> dict[str, str]:
        fields: dict[str, str] = {}
        for part, parser, level in zip(parts, parsers, self.levels, strict=True):
            if (found := parser.parse(part)) is None:
                raise WoodlibError(f"{part!r} does not match {level}")
            for name, value in found.named.items():
                if names.name_key(fields.setdefault(name, value.strip())) != names.name_key(value):
                    raise WoodlibError(f"its {name} is both {fields[name]!r} and {value!r}")
        return fields


def _write(table: pd.DataFrame, out: Path) -> None:
    """Replace only a draft that nobody has edited. The cache remembers what was drafted."""
    with atomic(out) as draft:
        write_csv(table, draft)
        new = draft.read_bytes()
        old = out.read_bytes() if out.exists() else new
        if old != new and not cache.load(cache.entry("drafts", old)):
            raise WoodlibError(
                f"{out} is there already, and may hold your own edits. Move it, or choose "
                "another name."
            )
        cache.store(cache.entry("drafts", new), True)
