from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from woodlib.collection import load_collection
from woodlib.plots.wood import Picture, gallery, labelled_tissues, picture_of
from woodlib.simulate import TISSUES, Traits, draw_section


def test_the_scale_bar_is_as_long_as_it_says():
    ax = gallery([Picture(np.zeros((100, 400)), um_per_px=2.5)], 1).axes[0]
    [bar] = ax.artists
    assert bar.txt_label.get_text() == "200 µm"
    assert bar.size_bar.get_children()[0].get_width() == 80


@pytest.mark.parametrize("unknown", [None, np.nan])
def test_there_is_no_scale_bar_without_a_resolution(unknown):
    assert not gallery([Picture(np.zeros((9, 9)), um_per_px=unknown)], 1).axes[0].artists


def test_a_gallery_keeps_its_gaps_and_its_grey_scale():
    dim = Picture(np.full((9, 9), 0.2), "Acer $x$")
    figure = gallery([dim, None, dim], 2, row_labels=["above", "below"])
    figure.draw_without_rendering()
    assert [len(ax.images) for ax in figure.axes] == [1, 0, 1, 0]
    assert figure.axes[0].images[0].get_clim() == (0, 1)
    assert figure.axes[2].get_ylabel() == "below"


def test_a_reduced_picture_keeps_its_field(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (200, 400), np.uint8)
    Image.fromarray(noise).save(tmp_path / "a.png")
    Image.fromarray(noise[:, :200] ^ noise[:, 200:]).save(tmp_path / "b.png")
    (tmp_path / "manifest.csv").write_text("path,species,um_per_px\nb.png,Aa,3\na.png,Bb,2\n")
    picture = picture_of(load_collection(tmp_path), "a.png", side=100)
    assert (picture.pixels.shape, picture.um_per_px) == ((50, 100, 3), 8)


@pytest.mark.parametrize("plane", ["transverse", "tangential", "radial"])
def test_each_name_points_at_its_tissue_and_covers_no_other(plane):
    image, mask = draw_section(Traits(parenchyma="aliform"), plane, size=256, resolution=4)
    figure = labelled_tissues(dict.fromkeys("abc", (image, mask.tissue)), TISSUES, 4)
    figure.draw_without_rendering()
    names = figure.axes[0].texts
    assert len(names) == len(np.unique(mask.tissue))
    for name in names:
        assert TISSUES[mask.tissue[int(name.xy[1]), int(name.xy[0])]] == name.get_text()
    boxes = [name.get_bbox_patch().get_window_extent() for name in names]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
