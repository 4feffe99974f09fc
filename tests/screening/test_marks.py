"""Marks and lenses earn no score."""

import cv2
import numpy as np
import pytest
import tifffile

from woodlib import Parameters, WoodlibError, load_collection
from woodlib.evaluation import evaluate
from woodlib.features.preparation import plan_plane
from woodlib.images import rescale
from woodlib.screening.marks import wood_box
from woodlib.screening.scale import stated_scale
from woodlib.simulate import simulate

QUICK = Parameters(forest_size=50, codebook_size=40, n_jobs=1)


def with_bar(image, name):
    left, top = [(10, 170), (100, 175), (10, 25), (90, 20)][name]
    ink = 255 * (name % 2)
    image = cv2.rectangle(
        image.copy(), (left, top), (left + 35 + 15 * name, top + 2 * name), ink, -1
    )
    return cv2.putText(image, f"{name + 1}00 um", (left, top - 5), 0, 0.4, ink)


def with_field(image, name, ink=0):
    return (
        np.where(np.hypot(*(np.indices(image.shape) - 96)) > 92, ink, image) if name < 2 else image
    )


def with_border(image, name):
    return cv2.rectangle(image.copy(), (0, 0), (191, 191), 128, 2 + 8 * name)


MARKS = {
    "bar": with_bar,
    "upright bar": lambda image, name: with_bar(image.T, 2).T,
    "black field": lambda image, name: with_field(image, 0),
    "white field": lambda image, name: with_field(image, 0, 255),
    "border": with_border,
    "writing": lambda image, name: cv2.putText(image.copy(), "Tw 12740", (9, 180), 0, 0.6, 0, 2),
}


@pytest.mark.parametrize("mark", MARKS.values(), ids=MARKS)
def test_the_box_holds_only_wood_and_much_of_it(sections, mark):
    for at, image in enumerate(sections["pixels"][::4]):
        marked = mark(image, at % 4)
        box = wood_box(marked)
        assert np.array_equal(marked[box], image[box]) and image[box].size > image.size / 3
        assert wood_box(marked / np.float32(255)) == box


def test_a_query_is_cut_as_the_references_were(sections):
    assert wood_box(sections["pixels"][0]) == np.s_[0:192, 0:192]
    assert wood_box(sections["pixels"][0], (0.25, 0, 0, 0.5)) == np.s_[48:192, 0:96]


@pytest.fixture(scope="module")
def one_species(tmp_path_factory, private_cache):
    """24 trees of one species, under four names that are numbered from 0."""
    folder = tmp_path_factory.mktemp("one") / "wood"
    simulate(folder, species=2, trees=24, samples=2, size=192, planes="transverse", n_jobs=1)
    table = load_collection(folder, n_jobs=1).table.head(48)
    name = table.index // 2 % 4
    pixels = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in table["path"]]
    return table[["tree"]].assign(species=[f"Name {n}" for n in name], number=name, pixels=pixels)


@pytest.mark.parametrize("mark", [with_bar, with_field])
def test_marks_that_go_with_names_earn_nothing(one_species, filed, mark):
    pixels = list(map(mark, one_species["pixels"], one_species["number"]))
    collection = load_collection(filed(one_species.assign(pixels=pixels)), n_jobs=1)
    assert "round field is cut from" in str(collection.problems)
    planned = plan_plane(collection, "transverse", QUICK, None).images
    assert len({str(image.preparation.box) for image in planned}) == 1
    for image in planned:  # what is left is the same whatever the name
        unmarked = one_species["pixels"][int(image.name.removesuffix(".png"))]
        assert np.array_equal(image.tiles(), image.preparation.tiles(unmarked))
    uncut = QUICK.but(crop=(0, 0, 0, 0))
    assert evaluate(collection, "texture", "trees", uncut).accuracy > 0.4


def test_one_marked_image_costs_the_others_nothing(sections, filed):
    pixels = [with_bar(sections["pixels"][0], 0), *sections["pixels"][1:]]
    plan = plan_plane(
        load_collection(filed(sections.assign(pixels=pixels))), "transverse", QUICK, None
    )
    assert [one.name for one in plan.images if one.preparation.tile_shape != (192, 192)] == [
        "0.png"
    ]


def save_tiff(path, pixels, um_per_px):
    tifffile.imwrite(
        path, pixels, imagej=True, resolution=[1 / um_per_px] * 2, metadata={"unit": "um"}
    )


def test_a_lens_that_only_the_tags_state_earns_nothing(one_species, filed):
    scores = []
    for seed in range(4):
        names = np.random.default_rng(seed).permutation(np.arange(24) % 4).repeat(2)
        path = filed(one_species.assign(suffix="tif", species=[f"Name {n}" for n in names]))
        for at, (image, name) in enumerate(zip(one_species["pixels"], names, strict=True)):
            zoom = 0.75 if name < 2 else 1
            save_tiff(path.with_name(f"{at}.tif"), rescale(image, zoom)[:144, :144], 3 / zoom)
        collection = load_collection(path, n_jobs=1)
        assert "um_per_px was read from 48 files: 3, 4." in str(collection.problems)
        methods = ("texture", "lpq-rf", "bof-svm")
        scores.append([evaluate(collection, one, "trees", QUICK).accuracy for one in methods])
    # Chance is 0.25, and the lens would give 0.5. One deal of 24 trees leaves 0.16 either way.
    assert np.mean(scores, axis=0).max() < 0.38


@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({"imagej": True, "resolution": (0.5, 0.5), "metadata": {"unit": "micron"}}, 2),
        ({"imagej": True, "resolution": (0.5, 0.5), "metadata": {"unit": "\\u00B5m"}}, 2),
        ({"imagej": True, "resolution": (250, 250), "metadata": {"unit": "mm"}}, 4),
        ({"imagej": True, "resolution": (300, 300), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 1.39}}, 1.39),
        ({"ome": True, "metadata": {"PhysicalSizeX": 740, "PhysicalSizeXUnit": "nm"}}, 0.74),
        ({"ome": True, "metadata": {"PhysicalSizeX": 3, "PhysicalSizeXUnit": "µm"}}, 3),
        ({"ome": True, "metadata": {"PhysicalSizeX": 84.6667}}, None),
        ({"resolution": (0.25, 0.25), "resolutionunit": "micrometer"}, 4),
        ({"resolution": (5000, 5000), "resolutionunit": "centimeter"}, 2),
        ({"resolution": (118, 118), "resolutionunit": "centimeter"}, None),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({}, None),
    ],
)
def test_the_scale_that_a_file_states(tmp_path, options, scale):
    tifffile.imwrite(tmp_path / "a.tif", np.eye(8, dtype=np.uint8), **options)
    assert stated_scale(tmp_path / "a.tif") == scale


def test_the_manifest_overrules_the_file_and_the_file_fills_its_gaps(sections, filed):
    def load(typed, stated):
        path = filed(rows := sections.iloc[[0, 8]].assign(suffix="tif", um_per_px=typed))
        for at, um_per_px in enumerate(stated):
            save_tiff(path.with_name(f"{at}.tif"), rows["pixels"].iloc[at], um_per_px)
        return load_collection(path)

    both = load([3, None], [2, 3])
    assert both.table["um_per_px"].tolist() == [3, 3] and "3 against 2" in str(both.problems)
    some = load(None, [2])
    assert some.table["um_per_px"].isna().all() and "(2) is not used" in str(some.problems)
    with pytest.raises(WoodlibError, match="missing for 1 image: 1.tif"):
        load([2, None], [2])


def test_real_scale_bars_are_cut(shared):
    for path in sorted((shared / "data" / "three-planes").glob("*/*.jpg")):
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
        rows, columns = wood_box(image)
        assert (
            0.11 < rows.start / len(image) < 0.16 and image[rows, columns].size > 0.8 * image.size
        )
