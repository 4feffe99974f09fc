"""The anatomy of codewords in the second paper's terms, such as CC-V&R, and how masks give it."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from woodlib.anatomy import measure
from woodlib.errors import Unsupported, WoodlibError
from woodlib.features.codebook import BagOfFeatures
from woodlib.features.patches import centres
from woodlib.features.table import FeatureTable
from woodlib.simulate import PARTS, TISSUES, Mask, read_mask

PART_TERMS = {"CC": "cell corner", "CL": "cell lumen"}
TISSUE_TERMS = {"V": "vessel", "WF": "fibre", "R": "ray", "AP": "axial parenchyma"}
GENERAL = "general"
USUAL = 2 / 3  # a codeword is named for the tissues that more than this share of it touches
MOST_MASKS = 200
MOST_MEASURED = 100

_AROUND = np.array([0, *np.exp(2j * np.pi * np.arange(8) / 8)])  # a centre, and a ring round it


def label(part: str, tissues: Iterable[str]) -> str:
    """A label as the paper writes it.

    >>> label("CC", ["R", "V"]), label("CL", [])
    ('CC-V&R', 'CL-general')
    """
    named = set(tissues)
    return f"{part}-{'&'.join(term for term in TISSUE_TERMS if term in named) or GENERAL}"


def tidy_label(text: str) -> str:
    """The label that a person meant, whatever the case, order and punctuation.

    >>> tidy_label("cc – r + v")
    'CC-V&R'
    """
    part, *tissues = [word for word in re.findall(r"\w+", text.upper()) if word != "AND"] or [""]
    known = tissues == [GENERAL.upper()] or (tissues and set(tissues) <= set(TISSUE_TERMS))
    if part not in PART_TERMS or not known:
        raise WoodlibError(
            f"{text[:40]!r} is no label. Write CC or CL, then {GENERAL} or some of "
            f"{', '.join(TISSUE_TERMS)}, as in CC-V&R."
        )
    return label(part, tissues)


def touched(mask: Mask, xy: np.ndarray, diameters: np.ndarray) -> np.ndarray:
    """For each keypoint: is it centred in a lumen, and is each of `TISSUE_TERMS` within reach?

    The reach is one diameter, so a keypoint on a cell corner touches the cells that meet there.
    """
    rows, columns = _reach(mask.tissue.shape, xy, diameters)
    lumen = mask.part[rows[:, 0], columns[:, 0]] == PARTS.index("lumen")
    around = mask.tissue[rows, columns]
    near = [(around == TISSUES.index(name)).any(axis=1) for name in TISSUE_TERMS.values()]
    return np.column_stack([lumen, *near])


def _reach(shape: tuple[int, ...], xy: np.ndarray, diameters: np.ndarray) -> tuple[np.ndarray, ...]:
    points = (xy[:, 0] + 1j * xy[:, 1])[:, None] + diameters[:, None] * _AROUND
    axes = zip((points.imag, points.real), shape, strict=True)
    return tuple(along.round().astype(int).clip(0, side - 1) for along, side in axes)


def labels_from_masks(keypoints: FeatureTable, bag: BagOfFeatures) -> pd.Series:
    """The label of each codeword that occurs in up to `MOST_MASKS` evenly spread images.

    A codeword is CL if most of its keypoints are centred in a lumen. The paper has no term for
    the rest of a wall, so all others are CC.
    """
    totals = np.zeros((bag.codebook_size, 1 + len(TISSUE_TERMS)))
    counts = np.zeros(bag.codebook_size)
    first_tiles = np.flatnonzero(keypoints.rows["tile"] == 0)  # at the corner, and never turned
    for row in first_tiles[:: -(-len(first_tiles) // MOST_MASKS)]:
        image = keypoints.images[keypoints.rows[keypoints.planes[0]].iloc[row]]
        try:
            mask = Mask(*(layer[image.preparation.box] for layer in read_mask(image.source.path)))
        except WoodlibError:
            cause = "It has no masks, and no sheet was given, so its codewords are not named yet."
            raise Unsupported(cause) from None
        found, factor = keypoints.X[row].load(), image.preparation.factor
        xy = (centres(found.places) + 0.5) / factor - 0.5
        nearest = bag.codewords(found)
        np.add.at(totals, nearest, touched(mask, xy, found.places[:, 2] / factor))
        counts += np.bincount(nearest, minlength=len(counts))
    labels = {}
    for codeword in np.flatnonzero(counts):
        lumen, *near = totals[codeword] / counts[codeword]
        tissues = [term for term, share in zip(TISSUE_TERMS, near, strict=True) if share > USUAL]
        labels[codeword] = label("CL" if lumen > 0.5 else "CC", tissues)
    return pd.Series(labels, dtype=object)


def on_vessels(keypoints: FeatureTable, bag: BagOfFeatures) -> pd.DataFrame:
    """For each codeword: its `keypoints` in up to `MOST_MEASURED` images, and those `on vessels`.

    A keypoint is on a vessel that `measure` found, if that is within its reach.
    """
    plane, counts = keypoints.planes[0], np.zeros((bag.codebook_size, 2), int)
    um_per_px = keypoints.resolution[plane] if plane == "transverse" else None
    for row in range(0, len(keypoints.rows), -(-len(keypoints.rows) // MOST_MEASURED)):
        if (found := measure(keypoints.tile(row), um_per_px)).vessel_diameter:
            points, inside = keypoints.X[row].load(), found.vessel_labels() > 0
            reach = _reach(inside.shape, centres(points.places), points.places[:, 2])
            on = inside[reach].any(axis=1)
            np.add.at(counts, bag.codewords(points), np.column_stack([np.ones_like(on), on]))
    if not counts.any():
        raise Unsupported(
            "No vessels can be found: that takes transverse micrographs with a scale."
        )
    return pd.DataFrame(counts, columns=["keypoints", "on vessels"])


def term_shares(labels: Mapping[str, pd.Series]) -> pd.DataFrame:
    """For each named set of labels, a column with the share of them that holds each term."""
    terms = [*PART_TERMS, *TISSUE_TERMS, GENERAL]
    columns = {
        name: [column.dropna().astype(str).str.contains(rf"\b{term}\b").mean() for term in terms]
        for name, column in labels.items()
    }
    return pd.DataFrame(columns, pd.Index(terms, name="term"), dtype=float)
