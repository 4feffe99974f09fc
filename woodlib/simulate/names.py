"""Plainly invented names: two species to a genus, and two genera to a family."""

from typing import NamedTuple

_STEMS = ("Fict", "Simul", "Imagin", "Invent", "Somni", "Virtual", "Artifici", "Irreal")
_SYLLABLES = ("ab", "ec", "id", "ul", "am", "en", "ip", "ur", "as", "et")
_EPITHETS = (
    *("primum", "secundum", "tertium", "quartum", "quintum", "sextum"),
    *("septimum", "octavum", "nonum", "decimum", "undecimum", "duodecimum"),
)


class Name(NamedTuple):
    species: str
    genus: str
    family: str


def species_name(index: int) -> Name:
    """The name of species number `index`. No two numbers share one.

    >>> species_name(2)
    Name(species='Fictodendron tertium', genus='Fictodendron', family='Fictaceae')
    >>> species_name(499).species
    'Somniecenodendron octavum'
    """
    lap, first = divmod(index // 4, len(_STEMS))
    stem = _STEMS[first] + "".join(_SYLLABLES[int(digit)] for digit in str(lap).lstrip("0"))
    genus = stem + ("oxylon", "odendron")[index // 2 % 2]
    return Name(f"{genus} {_EPITHETS[index % len(_EPITHETS)]}", genus, f"{stem}aceae")
