"""The second paper's protocol, fitted to whatever collection chapters 8 to 10 run on."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from woodlib.book.chapter import Page
from woodlib.collection import Collection
from woodlib.errors import Unsupported
from woodlib.evaluation import check_support, make_folds
from woodlib.features.codebook import BagOfFeatures
from woodlib.features.preparation import plan_plane
from woodlib.features.table import FeatureTable
from woodlib.methods import METHODS, sift_extractor
from woodlib.parameters import Parameters
from woodlib.splits import Fold

PAPER_FOLDS = 5  # a test set of one image in five
PAPER_HALVINGS = 4


def choose_splits(page: Page) -> tuple[Parameters, list[str]]:
    """The chapter's parameters, and the splits that the collection supports, optimistic first.

    The page says why any split is missing. Tiles are split only if asked, or as a last resort.
    """
    parameters = page.parameters.but(planes=page.collection.planes[:1])
    parameters = parameters.but(folds=parameters.folds or PAPER_FOLDS)
    reasons: dict[str, str] = {}

    def possible(names: Iterable[str]) -> list[str]:
        for name in names:
            try:
                check_support(page.collection, "bof-svm", name, parameters)
            except Unsupported as error:
                reasons[name] = str(error)
        return [name for name in names if name not in reasons]

    splits = possible([parameters.split] if parameters.split else [])
    splits = splits or possible(["samples", "trees"]) or possible(["tiles"])
    if splits == ["tiles"]:
        parameters = parameters.but(augment=parameters.augment or "quarters")
    if splits == ["tiles"] and "samples" in reasons:
        page.missing(
            "Every species has one sample only, so neither a sample nor a {group} can be held "
            "out. This page cuts each image into tiles, and holds out tiles."
        )
    else:
        for reason in dict.fromkeys(reasons.values()):
            page.missing("{reason}", reason=reason)
    meanings = {
        "tiles": "- `tiles` tests tiles, in {folds} folds. Other tiles of the same image are in "
        "training, so it is more optimistic even than the paper's split.",
        "samples": "- `samples` deals the images into {folds} folds, wherever they came from. "
        "It is optimistic. The paper also splits by image, and tests one in five.",
        "trees": "- `trees` tests {groups} that were never seen in training. "
        "The paper does not report it.",
    }
    if splits:
        opening = "This page uses the {plane} images, and scores them like this:\n"
        listed = "\n".join(meanings[name] for name in splits)
        page.say(opening + listed, plane=parameters.planes, folds=parameters.folds)
    if parameters.augment not in (None, "whole"):
        page.say("The tiling is {name}. Below, read tile for image.", name=parameters.augment)
    return parameters, splits


def halvings(collection: Collection, parameters: Parameters) -> list[int]:
    """Up to five values of `shrink`, each twice the last, at which SIFT can take every image."""
    sift = sift_extractor(parameters)
    [plane] = METHODS["bof-svm"].planes(collection, parameters)

    def shapes(shrink: int) -> list[tuple[int, int]]:
        planned, *_ = plan_plane(collection, plane, parameters, sift.resolution, shrink)
        return [image.preparation.tile_shape for image in planned]

    first = 1
    while max(map(math.prod, shapes(first))) > sift.max_pixels:
        first *= 2
    later = [first * 2**times for times in range(1, PAPER_HALVINGS + 1)]
    return [first] + [shrink for shrink in later if np.min(shapes(shrink)) >= sift.min_side]


def find_keypoints(collection: Collection, parameters: Parameters) -> FeatureTable:
    """Every image's keypoints at the working resolution, or as near to it as SIFT allows."""
    return METHODS["bof-svm"].features(collection, parameters, halvings(collection, parameters)[0])


def typical_rows(keypoints: FeatureTable) -> pd.Series:
    """For each species, the row with its median number of keypoints; the richest first."""
    counts = pd.Series([len(found) for found in keypoints.X]).sort_values(kind="stable")
    rows = counts.groupby(keypoints.rows["species"]).agg(lambda own: own.index[len(own) // 2])
    return rows.sort_values(key=lambda row: -row.map(counts), kind="stable")


def first_folds(
    keypoints: FeatureTable, splits: list[str], parameters: Parameters
) -> dict[str, Fold]:
    """One hold-out for each split: the training and test rows of its first fold."""
    return {name: make_folds(keypoints.rows, name, parameters)[0] for name in splits}


def size_that_fits(page: Page, wanted: int, keypoints: FeatureTable, folds: Iterable[Fold]) -> int:
    """`wanted` codewords, or as many as the training images have keypoints. The page says so."""
    counts = np.array([len(found) for found in keypoints.X])
    fewest = int(min((counts[train].sum() for train, _ in folds), default=counts.sum()))
    if fewest < 2:
        raise Unsupported(
            f"{page.collection.source}: SIFT finds next to no keypoints, so there can be no "
            "codebook. Use larger or sharper images, or a finer resolution."
        )
    if fewest < wanted:
        page.missing(
            "Its training images have only {fewest} keypoints, too few for {wanted} codewords. "
            "This codebook has {fewest}.",
            fewest=fewest,
            wanted=wanted,
        )
    return min(wanted, fewest)


def learn_codebook(
    keypoints: np.ndarray, train: np.ndarray, size: int, seed: int
) -> tuple[BagOfFeatures, np.ndarray]:
    """A codebook from the `train` rows alone, and the histograms of all the rows."""
    bag = BagOfFeatures(size, random_state=seed).fit(list(keypoints[train]))
    return bag, bag.transform(list(keypoints))
