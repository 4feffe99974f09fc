"""How true and how steady the measurements are: python anatomy_quality.py [MANIFEST].

Without a manifest, against the simulator's masks. With one, before and after spoiling its images.
"""

import sys

import cv2
import numpy as np
import pandas as pd

from woodlib import measure, read_image
from woodlib.collection.load import list_collection
from woodlib.parallel import one_thread
from woodlib.simulate import PARTS, TISSUES, Mask, draw_section, species_traits
from woodlib.simulate.slide import random_slide

SEED = 2718  # the settings of woodlib.anatomy were chosen on other species
FIELD = 2400  # µm
FINEST = 2  # µm/px. A coarser mask loses the wall between two vessels.
SCORED = ["vessel_diameter", "vessel_density", "rays_per_mm"]


def truth(mask: Mask) -> list[float]:
    lumen = (mask.tissue == TISSUES.index("vessel")) & (mask.part == PARTS.index("lumen"))
    boxes = cv2.connectedComponentsWithStats(lumen.view(np.uint8), connectivity=4)[2][1:]
    corner, size = boxes[boxes[:, 4] > 4, :2], boxes[boxes[:, 4] > 4, 2:4]
    cuts = ((corner == 0) | (corner + size == len(lumen))).sum(axis=1)
    ray = mask.tissue == TISSUES.index("ray")
    return [
        FINEST * size[cuts == 0, 0].mean(),
        (0.5**cuts).sum() / (FIELD / 1000) ** 2,  # half for each edge that cuts it
        (ray[:, 1:] & ~ray[:, :-1]).sum(axis=1).mean() / (FIELD / 1000),
    ]


def simulated_errors(species: int = 40) -> pd.DataFrame:
    rng, rows = np.random.default_rng(SEED), []
    for index in range(species):
        traits, slide = species_traits(index, SEED), random_slide(rng, 1.5)
        for resolution in (FINEST, 4, 6, 8):
            rgb, mask = draw_section(
                traits, size=FIELD // resolution, resolution=resolution, slide=slide, seed=index
            )
            if resolution == FINEST:
                true = pd.Series(truth(mask), SCORED)
            found = measure(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), resolution)
            errors = (pd.Series(found.as_dict())[SCORED].astype(float) / true - 1).abs()
            right = (found.porosity == "ring-porous") == traits.ring_porous
            rows.append({"µm/px": resolution, **errors.fillna(1), "ring-porous or not": right})
    return pd.DataFrame(rows)


def spoilt(image: np.ndarray, gamma: float) -> np.ndarray:
    """After a blur of σ = 1 px, a change of gamma, and JPEG at quality 80."""
    levels = (255 * cv2.GaussianBlur(image, (0, 0), 1) ** gamma).round().astype(np.uint8)
    jpeg = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)


def on_collection(data: str) -> None:
    rows = list_collection(data).query("plane == 'transverse'")

    def measured(gamma: float | None = None) -> pd.DataFrame:
        images = (read_image(path) for path in rows["path"])
        images = (spoilt(image, gamma) if gamma else image for image in images)
        found = map(measure, images, rows["um_per_px"])
        return pd.DataFrame([one.as_dict() for one in found], rows.index)

    table = measured()
    by_species = table.groupby(rows["species"])[[*SCORED, "solitary_share"]].median()
    porosities = pd.crosstab(rows["species"], table["porosity"])
    print(by_species.join(porosities).round(2).to_string())
    print(f"of {len(table)} images, measured {table[SCORED].count().to_dict()}")
    for gamma in (0.7, 1.4):
        after = measured(gamma)
        moves = (after[SCORED[:2]] / table[SCORED[:2]] - 1).abs().fillna(1)  # a null counts as 100%
        print(f"gamma {gamma}: measured {after[SCORED].count().to_dict()}; median moves")
        print(moves.median().round(3).to_string())


if __name__ == "__main__":
    with one_thread():
        if sys.argv[1:]:
            on_collection(sys.argv[1])
        else:
            errors = simulated_errors().groupby("µm/px")
            print("Relative errors, with a null as 1: the median, and the 90th percentile")
            print(errors[SCORED].quantile([0.5, 0.9]).unstack().round(3).to_string())
            print(errors["ring-porous or not"].mean().to_string())
