import subprocess
import sys

import cv2
import numpy as np
import pytest
from pytest import approx

from woodlib import WoodlibError, measure
from woodlib.anatomy import iawa_numbers
from woodlib.anatomy.features import NAMES, anatomy
from woodlib.anatomy.measurement import CHARACTERS
from woodlib.features.upright import turn
from woodlib.images import stretch

PLACES = [(x, y) for x in range(320, 2000, 400) for y in range(200, 2000, 400)]  # 25 in 4 mm²
GRID = [(x, y, 100, 140) for x, y in PLACES]


def test_drawn_vessels_and_rays(drawn):
    found = measure(drawn(GRID), 4)
    assert len(found.vessels.x) == 25
    assert found.vessel_diameter == approx(100, rel=0.04)
    assert found.vessels.radial_diameter == approx(140, rel=0.04)
    assert found.vessel_fraction == approx(25 * np.pi * 50 * 70 / 4e6, rel=0.08)
    assert found.rays_per_mm == approx(5, rel=0.05)
    assert (found.solitary_share, found.porosity) == (1, "diffuse-porous")
    assert {5, 9, 47, 115} < set(found.iawa)


@pytest.mark.parametrize("degrees", [35, 90, -60])
def test_tangential_is_across_the_rays_however_they_run(drawn, degrees):
    found = measure(turn(drawn(GRID), degrees)[:, ::-1], 4)
    assert found.vessel_diameter == approx(100, rel=0.05)
    assert found.rays_per_mm == approx(5, rel=0.12)


def test_multiples_are_split_at_their_pale_walls(drawn):
    ovals = [(x, y + down, 90, 90) for x, y in PLACES[::2] for down in (-90, -30, 30, 90)]
    lines = [((x - 45, y + d), (x + 45, y + d), 190) for x, y in PLACES[::2] for d in (-60, 0, 60)]
    found = measure(drawn(ovals, lines), 4)
    assert found.vessels.group_size.tolist() == [4] * 52
    assert 10 in found.iawa and 9 not in found.iawa


def test_tyloses_do_not_cut_a_vessel(drawn):
    spokes = [(0, 120), (95, -60), (-95, -60)]
    lines = [((x, y), (x + dx, y + dy), 150) for x, y in PLACES for dx, dy in spokes]
    found = measure(drawn([(x, y, 220, 240) for x, y in PLACES], lines), 4)
    assert len(found.vessels.x) == 25
    assert found.vessel_diameter == approx(220, rel=0.05)


def test_oil_cells_are_not_vessels(drawn):
    vessels = [(x, y + x // 5 - 100, 130, 150) for x, y in PLACES]
    oil_cells = [(x - 100, y, 45, 55) for x, y, *_ in vessels]
    assert measure(drawn(vessels + oil_cells), 4).vessels.tangential_diameter.min() > 60


def test_the_edge_biases_neither_density_nor_diameter(drawn):
    # Small windows cut many of the wide vessels, and few of the narrow ones.
    places = [(x, y) for x in range(0, 2600, 260) for y in range(0, 2600, 260)]
    widths = [200 if (x + y) % 520 else 110 for x, y in places]
    image = drawn([(*at, w, w) for at, w in zip(places, widths, strict=True)], side=2400)
    corners = np.random.default_rng(0).integers(0, 260, (40, 2))
    found = [measure(image[y : y + 250, x : x + 250], 4) for y, x in corners]
    assert np.mean([one.vessel_density for one in found]) == approx(1 / 0.26**2, rel=0.06)
    assert np.mean([one.vessel_diameter for one in found]) == approx(155, rel=0.025)


@pytest.mark.parametrize("resolution", [1.2, 3, 8.5])
def test_simulated_wood_at_any_magnification(section, resolution):
    image, mask = section(resolution, vessel_diameter=90, vessel_density=25, rays_per_mm=7)
    found = measure(image, resolution)
    assert found.vessel_diameter == approx(90, rel=0.12)
    assert found.vessel_density == approx(25, rel=0.15)
    assert found.rays_per_mm == approx(7, rel=0.12)
    labels, lumen = found.vessel_labels(), (mask.tissue == 0) & (mask.part == 0)
    assert (lumen & (labels > 0)).sum() / (lumen | (labels > 0)).sum() > 0.85
    assert (mask.tissue[found.ray_mask()] == 1).mean() > 0.5 and found.ray_mask()[
        mask.tissue == 1
    ].mean() > 0.8
    centres = labels[found.vessels.y.round().astype(int), found.vessels.x.round().astype(int)]
    assert centres.tolist() == list(range(1, len(centres) + 1))


def test_ring_porous_wood_is_sized_by_its_earlywood(section):
    image, _ = section(ring_porous=True, vessel_diameter=70, vessel_density=30, ring_width=900)
    found = measure(image, 4)
    assert found.porosity == "ring-porous"
    assert found.vessel_diameter < 100 < found.earlywood_diameter < 200
    assert [number for number in found.iawa if number < 100] == [3, 42]


def test_vessels_that_narrow_by_half_are_semi_ring_porous(drawn):
    ovals = [
        (x, y, *[150 - y / 20] * 2) for x in range(120, 2000, 200) for y in range(120, 2000, 200)
    ]
    assert measure(drawn(ovals), 4).porosity == "semi-ring-porous"


def test_the_slide_and_the_file_hardly_matter(section):
    image, _ = section(8, vessel_density=25)
    plain = measure(image, 8)
    shaded = image * np.linspace(0.65, 1, len(image))
    barred = (0.8 * image).astype(np.uint8)
    barred[-12:-6, 10:50] = 255
    blurred = cv2.GaussianBlur(image / 255, (0, 0), 1) ** 1.4
    for other in (image.astype(np.uint16) * 16, image.astype(int), shaded, barred, blurred):
        assert measure(other, 8).vessel_diameter == approx(plain.vessel_diameter, rel=0.06)
        assert measure(other, 8).vessel_density == approx(plain.vessel_density, rel=0.1)
    assert plain.rays_per_mm and "blurred" in measure(blurred, 8).reasons["rays_per_mm"]


def test_what_cannot_be_measured_is_null_with_its_reason(section):
    image, _ = section()
    noise = np.random.default_rng(0).random((400, 400))
    y, x = np.mgrid[:400, :400]
    softwood = np.where((x % 11 < 2) | ((y + 5 * (x // 11)) % 12 < 2), 0.3, 0.9)
    for picture, um_per_px, reason in [
        (image, None, "no scale"),
        (image, np.nan, "no scale"),
        (image, 20, "too coarse"),
        (image, 0.01, "too few vessels"),
        (np.zeros((100, 9000)), 4, "too large"),
        (np.zeros((300, 300)), 4, "no vessels"),
        (np.ones((70, 300), bool), 4, "no vessels"),
        (noise, 4, "no "),
        (cv2.GaussianBlur(noise, (0, 0), 4), 4, "no clear vessels"),
        (softwood, 4, "softwood"),
        (255 - image, 4, "pores are dark"),
        (section(plane="tangential")[0], 4, "not transverse"),
        (section(plane="radial")[0], 4, "not transverse"),
    ]:
        found = measure(picture, um_per_px)
        for name in (*CHARACTERS, "iawa"):
            assert getattr(found, name) is None and reason in found.reasons[name]
        assert not found.vessel_labels().any() and not found.ray_mask().any()
        assert np.isnan(anatomy(picture, um_per_px)).all()


def test_a_few_vessels_give_rays_alone(drawn):
    found = measure(drawn(GRID[:2] + GRID[5:7], side=900), 4)
    assert found.vessel_density is None and "too few" in found.reasons["vessel_density"]
    assert found.iawa == [115]


def test_photographs_are_not_measured(shared):
    paths = sorted(shared.glob("data/end-grain/reference/*/*"))[::40]
    assert paths
    assert not any(measure(cv2.imread(str(path), 0), 6).iawa for path in paths)


@pytest.mark.parametrize(
    ("image", "um_per_px"),
    [(np.ones((99, 99, 3)), 4), (np.full((99, 99), np.nan), 4), (np.ones((99, 99)), -1)],
)
def test_bad_input_is_an_error(image, um_per_px):
    with pytest.raises(WoodlibError):
        measure(image, um_per_px)


def test_iawa_classes():
    assert iawa_numbers(vessel_diameter=45, vessel_density=120, rays_per_mm=3) == [40, 50, 114]
    assert iawa_numbers(vessel_diameter=200, vessel_density=4, rays_per_mm=12) == [43, 46, 116]


def test_features_follow_the_wood_and_not_the_way_it_lies(section):
    image = stretch(section(8, vessel_density=25)[0])
    own, turned = anatomy(image, 8), anatomy(np.rot90(image)[::-1], 8)
    other = anatomy(stretch(section(8, vessel_diameter=70, vessel_density=50)[0]), 8)
    assert own.shape == (len(NAMES),) and own.dtype == np.float32
    assert np.abs(own - turned).sum() < 0.15 * np.abs(own - other).sum()


def test_measuring_imports_nothing_slow():
    heavy = "{'pandas', 'sklearn', 'skimage', 'scipy.ndimage'}"
    script = f"import sys, woodlib.anatomy.features; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"
