"""The many ways in which people write a species, a plane or a column's heading."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations

from woodlib.parameters import PLANES

PLANE_SPELLINGS = {
    "transverse": "transverse transversal transv trans cross ts cs xs x end_grain quer",
    "tangential": "tangential tangencial tangentiel tangentielle tang tan tg tls tl",
    "radial": "radial radiale rad rls rl rs r",
}
HEADINGS = {
    "path": "file filename filepath image imagefile imagefilename imagename imagepath img photo "
    "picture relativepath",
    "species": "speciesname scientificname botanicalname latinname taxon binomial",
    "tree": "treeid treeno treenumber specimen specimenid specimenno specimennumber individual "
    "individualid",
    "sample": "sampleid sampleno samplenumber",
    "plane": "section view sectionplane anatomicalplane",
    "genus": "genusname",
    "family": "familyname",
    "um_per_px": "umpx umpixel umperpixel micronsperpixel micronsperpx micronperpixel mpp "
    "pixelsizeum resolutionum resolutionumpx resolutionumpixel scaleumpx",
    "simulated": "",
}
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")


def tidy(text: str) -> str:
    """Text in one Unicode form, without stray or invisible spaces."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def name_key(name: str) -> str:
    """What two spellings of one name have in common.

    >>> name_key("Afzelia_africana ") == name_key("afzelia africana")
    True
    """
    return tidy(name.replace("_", " ")).casefold()


def letters(text: str) -> str:
    """Only the letters and digits, in lower case and without accents.

    >>> letters("Ipê (µm/px)")
    'ipeumpx'
    """
    plain = unicodedata.normalize("NFKD", text).casefold().replace("μ", "u")
    return "".join(filter(str.isalnum, plain))


def natural_order(name: str) -> str:
    """A key that sorts `2.png` before `10.png`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())


_PLANE_OF = {letters(word): plane for plane in PLANES for word in PLANE_SPELLINGS[plane].split()}
_COLUMN_OF = {letters(word): name for name in HEADINGS for word in (name, *HEADINGS[name].split())}


def plane_of(text: str) -> str | None:
    """The plane that `text` names. A lone "T" names none, as two planes start with it.

    >>> plane_of("Cross-section"), plane_of("T.L.S."), plane_of("T")
    ('transverse', 'tangential', None)
    """
    return _PLANE_OF.get(re.sub("sections?|plane|view|surface|longitudinal", "", letters(text)))


def planes_of(texts: Iterable[str]) -> dict[str, str | None]:
    """`plane_of` each text. Beside X for transverse, T is tangential.

    >>> planes_of(["X", "T"])
    {'X': 'transverse', 'T': 'tangential'}
    """
    typed = {text: letters(text) for text in dict.fromkeys(texts)}
    lone_t = "tangential" if "x" in typed.values() else None
    return {text: lone_t if typed[text] == "t" else plane_of(text) for text in typed}


def column_of(heading: str) -> str | None:
    """The column that a heading stands for.

    >>> column_of("File name"), column_of("Specimen ID"), column_of("Notes")
    ('path', 'tree', None)
    """
    return _COLUMN_OF.get(letters(heading))


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each name as typed, the spelling that stands for all that share its `name_key`.

    >>> set(one_spelling(["afzelia_africana", "AFZELIA AFRICANA"]).values())
    {'Afzelia africana'}
    """
    typed = Counter(names)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for name, count in typed.items():
        spellings[name_key(name)][tidy(name.replace("_", " "))] += count
    best = {key: _best_spelling(counts) for key, counts in spellings.items()}
    return {name: best[name_key(name)] for name in typed}


def _best_spelling(counts: Counter[str]) -> str:
    name = min(counts, key=lambda name: (name != name.capitalize(), -counts[name], name))
    is_binomial = re.fullmatch(r"[a-zA-Z]{3,} [a-zA-Z-]{3,}", name)
    return name.capitalize() if is_binomial and (name.islower() or name.isupper()) else name


def genus_of(species: str) -> str:
    """The first word.

    >>> genus_of("Intsia.spp"), genus_of("× Cuprocyparis leylandii")
    ('Intsia', 'Cuprocyparis')
    """
    words = re.findall(r"[^\s.×]+", species)
    return words[0] if words else species


def full_name(genus: str, species: str) -> str:
    """A species' name, from a table that may give only the epithet beside the genus.

    >>> full_name("Afzelia", "bella"), full_name("Afzelia", "Afzelia bella")
    ('Afzelia bella', 'Afzelia bella')
    """
    is_epithet = re.fullmatch(r"[a-z][a-z-]+\.?( (var|subsp|ssp|f)\.? .+)?", tidy(species))
    if genus and is_epithet and name_key(genus_of(species)) != name_key(genus):
        return f"{genus} {species}"
    return species


def near_pairs(names: Iterable[str]) -> list[tuple[str, str]]:
    """Names that differ by a slip of one letter, by punctuation, or by an author's name.

    Names meet in a bucket when dropping a letter makes them equal, so not every pair is compared.

    >>> near_pairs(["Khaya anthotheca", "Khaya anthoteca", "Khaya ivorensis"])
    [('Khaya anthoteca', 'Khaya anthotheca')]
    """
    buckets: dict[str, set[str]] = defaultdict(set)
    for name in names:
        words = re.sub(r"\bspp?\b\.?$", "", name).split()
        if len(words) > 2 and words[1].islower() and re.match(r"\(|[A-Z](\.|[a-z])", words[2]):
            words = words[:2]
        core = letters("".join(words))
        buckets[core or name].add(name)
        # "Species A" and "Type 12" differ from their neighbours by one sign on purpose.
        if len(core) > 5 and core.isalpha() and len(words[-1]) > 3:
            for place in range(len(core)):
                buckets[core[:place] + core[place + 1 :]].add(name)
    return sorted({pair for near in buckets.values() for pair in combinations(sorted(near), 2)})
