"""Every setting, defined and validated once for notebooks, `--set` and command options."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from woodlib.errors import WoodlibError, suggest

PLANES = ("transverse", "tangential", "radial")
SPLITS = ("trees", "samples", "tiles")
AUGMENTS = ("whole", "halves", "quarters", "ogrn")

Reader = Callable[[Any], Any]


def _require(holds: bool, wanted: str) -> None:
    if not holds:
        raise WoodlibError(wanted)


def _number(value: Any) -> float:
    try:
        return float(str(value))
    except ValueError:
        return math.nan


def _items(value: Any) -> list[str]:
    """A list, or the text that papermill's `-p` leaves of one."""
    if not isinstance(value, list | tuple):
        value = [part.strip().strip("'\"") for part in str(value).strip("[]").split(",")]
    return [str(item).strip() for item in value]


def _whole(least: int, most: int) -> Reader:
    def read(value: Any) -> int:
        number = _number(value)
        _require(
            number.is_integer() and least <= number <= most,
            f"Give a whole number from {least} to {most}.",
        )
        return int(number)

    return read


def _one_of(names: tuple[str, ...]) -> Reader:
    def read(value: Any) -> str:
        name = str(value).strip().lower()
        _require(name in names, suggest(name, names))
        return name

    return read


def _path(value: Any) -> Path:
    _require(
        isinstance(value, str | os.PathLike),
        "Give a path as text. papermill keeps a name such as 007 with -r in place of -p.",
    )
    return Path(value).expanduser()


def _text(value: Any) -> str:
    _require(bool(str(value).strip()), "Give some text.")
    return " ".join(str(value).split())


def _workers(value: Any) -> int:
    count: int = _whole(-1, 4096)(value)
    _require(count != 0, "Give the number of workers, or -1 for every core.")
    return count


def _window(value: Any) -> int:
    window: int = _whole(3, 99)(value)
    _require(window % 2 == 1, "Give an odd number.")
    return window


def _resolution(value: Any) -> float:
    _require(0 < _number(value) < math.inf, "Give a positive number of µm per pixel, as in 2.94.")
    return _number(value)


def _planes(value: Any) -> tuple[str, ...]:
    chosen = {_one_of(PLANES)(item) for item in _items(value)}
    _require(bool(chosen), "Name at least one plane.")
    return tuple(plane for plane in PLANES if plane in chosen)


def _crop(value: Any) -> tuple[float, ...]:
    margins = [_number(item) for item in _items(value)]
    _require(
        len(margins) in (1, 4) and all(0 <= margin < math.inf for margin in margins),
        "Give one margin, or four as top,bottom,left,right: in pixels, or as fractions below 1.",
    )
    return tuple(margins * (4 // len(margins)))


def _pair(value: Any) -> tuple[str, ...]:
    names = _items(value)
    _require(len(names) == len(set(names)) == 2, "Give two different species, with a comma.")
    return tuple(names)


def _yes_or_no(value: Any) -> bool:
    return _one_of(("true", "false", "yes", "no"))(value) in ("true", "yes")


def _setting(default: Any, read: Reader, meaning: str) -> Any:
    return field(default=default, metadata={"read": read, "help": meaning})


@dataclass(frozen=True)
class Parameters:
    """The settings of a run. Values may be given as text, and `None` means the default.

    >>> Parameters(planes="radial,transverse", folds="5").planes
    ('transverse', 'radial')
    """

    data: Path | None = _setting(
        None, _path, "The collection: a folder, a manifest or an .h5 file. Default: simulated wood."
    )
    out: Path | None = _setting(None, _path, "The folder that receives the results.")
    seed: int = _setting(0, _whole(0, 2**31 - 1), "The seed of every random choice.")
    n_jobs: int = _setting(-1, _workers, "The number of workers; -1 uses every core.")
    family: str | None = _setting(None, _text, "Keep only the species of this family.")
    planes: tuple[str, ...] | None = _setting(
        None, _planes, "The planes to use, with commas. Default: the method's own."
    )
    resolution: float | None = _setting(
        None,
        _resolution,
        "The working resolution in µm/px. Default: the method's own, or the collection's "
        "coarsest if that is coarser.",
    )
    crop: tuple[float, ...] | None = _setting(
        None,
        _crop,
        "Margins to cut off, in place of the marks found: one, or top,bottom,left,right. "
        "In pixels, or as fractions below 1.",
    )
    split: str | None = _setting(
        None, _one_of(SPLITS), "What is held out: trees, samples or tiles."
    )
    folds: int | None = _setting(
        None,
        _whole(2, 1000),
        "The folds of the samples and tiles splits. Default: 4, or 5 where a chapter follows the "
        "second paper.",
    )
    k_trees: int = _setting(1, _whole(1, 1000), "Trees of each species held out at a time.")
    augment: str | None = _setting(
        None,
        _one_of(AUGMENTS),
        "How images are tiled: whole, halves, quarters or ogrn. "
        "Default: whole, or quarters under the tiles split.",
    )
    lpq_window: int = _setting(3, _window, "The side of the LPQ window in pixels; odd.")
    forest_size: int | None = _setting(
        None, _whole(1, 100_000), "Decision trees in a forest. Default: 500, or 750 for bof-rf."
    )
    codebook_size: int | None = _setting(
        None, _whole(2, 20_000), "Codewords in a codebook. Default: 500, or 600 for bof-lda."
    )
    species_pair: tuple[str, ...] | None = _setting(
        None, _pair, "Two species to compare, with a comma. Default: chosen from the errors."
    )
    group_name: str = _setting("tree", _text, "What the pages call a held-out group.")
    codeword_labels: Path | None = _setting(
        None, _path, "The CSV in which you named the anatomy of codewords, for chapter 10."
    )
    with_deep: bool = _setting(
        False, _yes_or_no, "yes scores the deep method too in chapter 11. It needs the deep extra."
    )

    def __post_init__(self) -> None:
        faults = []
        for setting in fields(self):
            value = getattr(self, setting.name)
            try:
                unset = value is None or (isinstance(value, str) and not value)
                checked = setting.default if unset else setting.metadata["read"](value)
                object.__setattr__(self, setting.name, checked)
            except WoodlibError as error:
                faults.append(f"{setting.name} cannot be {value!r}. {error}")
        _require(not faults, "\n".join(faults))

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> "Parameters":
        """As `Parameters(**values)`, with a helpful error for a misspelt name."""
        unknown = [name for name in values if name not in HELP]
        _require(
            not unknown,
            "\n".join(f"There is no parameter {name!r}. {suggest(name, HELP)}" for name in unknown),
        )
        return cls(**values)

    def but(self, **changes: Any) -> "Parameters":
        """A copy with some settings changed."""
        return self.from_mapping(vars(self) | changes)

    def under(self, split: str) -> "Parameters":
        """A copy with this split and, unless one is set, its tiling: `tiles` cuts quarters.

        >>> Parameters().under("tiles").augment, Parameters().under("trees").augment
        ('quarters', 'whole')
        """
        chosen = self.but(split=split)
        return chosen.but(
            augment=self.augment or ("quarters" if chosen.split == "tiles" else "whole")
        )


HELP: dict[str, str] = {setting.name: setting.metadata["help"] for setting in fields(Parameters)}
