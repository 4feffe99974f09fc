"""Whether the mixed magnifications of one plane's images could earn a score."""

import numpy as np
import pandas as pd

from woodlib.images import SAME_RESOLUTION

NOTICEABLE = 0.05  # a share of the images, and so of a score


def lenses(images: pd.DataFrame) -> np.ndarray:
    """A number for each image's magnification, from the finest. Near ones count as one."""
    finest: list[float] = []
    for um_per_px in np.unique(images["um_per_px"]):
        if not finest or um_per_px > finest[-1] * (1 + SAME_RESOLUTION):
            finest.append(um_per_px)
    return np.searchsorted(finest, images["um_per_px"], side="right") - 1


def odd_ones(images: pd.DataFrame) -> np.ndarray:
    """Which images are not at the commonest magnification."""
    lens = lenses(images)
    return lens != np.bincount(lens).argmax()


def giveaway(images: pd.DataFrame) -> float:
    """The share of images that would need another lens, for all species to have the same mix.

    A lens tells nothing about the others' species, so a score can gain about this much from it.

    >>> images = pd.DataFrame({"species": list("aabb")})
    >>> [giveaway(images.assign(um_per_px=um)) for um in ([2, 4, 2, 4], [2, 2, 2, 4], [2, 2, 4, 4])]
    [0.0, 0.25, 0.5]
    """
    counts = pd.crosstab(images["species"].to_numpy(), lenses(images)).to_numpy()
    pooled = counts.sum(axis=0) / len(images)
    as_pooled = np.abs(counts - np.outer(counts.sum(axis=1), pooled)).sum() / 2 / len(images)
    return float(min(as_pooled, odd_ones(images).mean()))


def coarsest_usual(images: pd.DataFrame) -> float:
    """The coarsest µm/px, but for a few odd images, which must not cost the others their detail."""
    lens = lenses(images)
    usual = lens <= np.quantile(lens, 1 - NOTICEABLE, method="inverted_cdf")
    return float(images["um_per_px"][usual].max())
