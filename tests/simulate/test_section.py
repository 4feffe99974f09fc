from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage.measure import label, regionprops

from woodlib.errors import WoodlibError
from woodlib.parameters import PLANES
from woodlib.simulate import PARTS, TISSUES, Slide, Traits, draw_section, species_traits
from woodlib.simulate.slide import random_slide
from woodlib.simulate.traits import vary

VESSEL, RAY, FIBRE, PARENCHYMA = range(len(TISSUES))
LUMEN = PARTS.index("lumen")
PIXEL = 2.0


def masks(traits, plane, count=2, size=1000):
    return [
        draw_section(traits, plane, size=size, resolution=PIXEL, seed=n)[1] for n in range(count)
    ]


def boxes(region, least_pixels=20):
    """Top, left, bottom and right of each patch, in pixels."""
    patches = regionprops(label(region, connectivity=1))
    return np.array([patch.bbox for patch in patches if patch.area >= least_pixels])


def runs(region):
    """The length of each level run of pixels, in µm."""
    steps = np.diff(np.pad(region, ((0, 0), (1, 1))).astype(int)).ravel()
    return PIXEL * (np.flatnonzero(steps < 0) - np.flatnonzero(steps > 0))


@pytest.mark.parametrize(
    "traits",
    [
        Traits(vessel_diameter=55, vessel_density=60, vessel_grouping=2),
        Traits(vessel_diameter=110, vessel_density=20, ray_width=60),
        Traits(vessel_diameter=180, vessel_density=7, vessel_grouping=1),
        Traits(vessel_diameter=70, vessel_density=30, ring_porous=True, ring_width=700),
    ],
)
def test_vessels_have_the_diameter_and_density_asked_for(traits):
    found = [
        boxes((m.tissue == VESSEL) & (m.part == LUMEN)) for m in masks(traits, "transverse", 3)
    ]
    top, left, bottom, right = np.concatenate(found).T
    # The usual counting frame: a vessel cut by the edge counts on two sides only.
    density = np.sum((top > 0) & (left > 0)) / (3 * 2.0**2)
    whole = (top > 0) & (left > 0) & (bottom < 1000) & (right < 1000)
    assert density == pytest.approx(traits.vessel_density, rel=0.1)
    assert PIXEL * np.mean((right - left)[whole]) == pytest.approx(traits.vessel_diameter, rel=0.07)


@pytest.mark.parametrize(
    "traits",
    [
        Traits(ray_width=18, rays_per_mm=11, ray_height=250),
        Traits(ray_width=40, rays_per_mm=7, ray_height=300, storied=True),
        Traits(ray_width=70, rays_per_mm=4, ray_height=450),
    ],
)
def test_rays_have_the_width_height_and_number_asked_for(traits):
    widths, heights, crossed = [], [], []
    for mask in masks(traits, "tangential"):
        crossed.append(len(runs(mask.tissue == RAY)) / 1000 / 2.0)
        for ray in regionprops(label(mask.tissue == RAY)):
            if ray.area > 20 and min(ray.bbox) > 0 and max(ray.bbox) < 1000:
                widths.append(PIXEL * ray.image.sum(1).max())
                heights.append(PIXEL * len(ray.image))
    assert np.mean(widths) == pytest.approx(traits.ray_width, rel=0.1)
    assert np.mean(heights) == pytest.approx(traits.ray_height, rel=0.12)
    assert np.mean(crossed) == pytest.approx(traits.rays_per_mm, rel=0.12)


def test_the_transverse_and_tangential_planes_cut_the_same_rays():
    traits = Traits(ray_width=50, rays_per_mm=6, vessel_density=5)
    across, along = (
        np.concatenate([runs(mask.tissue == RAY) for mask in masks(traits, plane, 3, (1500, 300))])
        for plane in ("transverse", "tangential")
    )
    assert across.mean() == pytest.approx(along.mean(), rel=0.15)
    assert len(across) == pytest.approx(len(along), rel=0.15)


def test_ray_height_and_storeying_show_only_along_the_grain():
    for other in (Traits(ray_height=600), Traits(storied=True)):
        same = [
            np.array_equal(*(draw_section(t, plane, size=128)[0] for t in (Traits(), other)))
            for plane in PLANES
        ]
        assert same == [True, False, False]


def test_storied_rays_stand_in_tiers():
    tiered, scattered = (
        (masks(Traits(storied=storied), "tangential", 1)[0].tissue == RAY).mean(1)
        for storied in (True, False)
    )
    assert tiered.min() == 0
    assert scattered.min() > 0.5 * scattered.mean()


def test_parenchyma_lies_where_its_kind_says():
    near_vessels, banding = {}, {}
    for kind in ("vasicentric", "aliform", "diffuse", "banded"):
        tissue = masks(Traits(parenchyma=kind, vessel_density=6), "transverse", 1, 700)[0].tissue
        away = PIXEL * cv2.distanceTransform((tissue != VESSEL).astype(np.uint8), cv2.DIST_L2, 3)
        near_vessels[kind] = np.mean(away[tissue == PARENCHYMA] < 45)
        banding[kind] = (tissue == PARENCHYMA).mean(1).std()
    assert near_vessels["vasicentric"] > near_vessels["aliform"] > near_vessels["diffuse"]
    assert max(banding, key=banding.get) == "banded"


def test_the_mask_lies_on_the_picture_even_when_tilted():
    for plane in PLANES:
        image, mask = draw_section(Traits(vessel_density=20), plane, slide=Slide(tilt=4))
        assert set(np.unique(mask.tissue)) == set(range(len(TISSUES)))
        lumen, wall, corner = (image[mask.part == part, 1].mean() for part in range(len(PARTS)))
        assert lumen > wall + 40 and wall > corner


@pytest.mark.parametrize("plane", PLANES)
def test_a_coarse_picture_is_the_fine_one_averaged(plane):
    fine = draw_section(plane=plane, size=600, resolution=1)[0]
    for step in (3, 10):
        side = 600 // step
        coarse = draw_section(plane=plane, size=side, resolution=step)[0]
        averaged = fine.reshape(side, step, side, step, 3).mean((1, 3))
        assert np.corrcoef(coarse[..., 1].ravel(), averaged[..., 1].ravel())[0, 1] > 0.97
        assert coarse.mean() == pytest.approx(averaged.mean(), abs=3)


def test_the_slide_changes_the_picture_but_not_the_wood():
    image, mask = draw_section(size=96)
    for name, value in vars(random_slide(np.random.default_rng(0), 2)).items():
        other, other_mask = draw_section(size=96, slide=replace(Slide(), **{name: value}))
        assert not np.array_equal(image, other), name
        assert np.array_equal(mask, other_mask) == (name != "tilt")


def test_any_allowed_wood_can_be_drawn_at_any_shape():
    rng = np.random.default_rng(0)
    for index in range(60):
        traits = vary(species_traits(index), rng, 12)  # far enough to reach the limits
        size = tuple(int(side) for side in rng.choice([32, 33, 150], 2))
        resolution = float(rng.choice([0.2, 1.39, 2.94, 6]))
        image, mask = draw_section(
            traits, PLANES[index % 3], size=size, resolution=resolution, seed=index
        )
        assert image.shape == (*size[::-1], 3) and mask.part.shape == size[::-1]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: draw_section(plane="tranverse"), "Did you mean 'transverse'"),
        (lambda: draw_section(size=(100, 10)), "size cannot be"),
        (lambda: draw_section(size=3000, resolution=20), "too much wood"),
        (lambda: Traits(vessel_diameter=0), "vessel_diameter cannot be 0"),
        (lambda: Traits(parenchyma="winged"), "Choose from"),
        (lambda: Slide(tilt=45), "tilt cannot be 45"),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw, message):
    with pytest.raises(WoodlibError, match=message):
        draw()
