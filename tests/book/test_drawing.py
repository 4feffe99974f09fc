"""A figure comes from the cache only if nothing about it has changed."""

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from woodlib.book import drawing


def figure(mask=False):
    made = Figure(figsize=(2, 1))
    axes = made.subplots()
    axes.imshow(np.ma.masked_array(np.eye(3), mask))
    axes.plot([0, 2], label="a line")
    axes.legend()
    return made


@pytest.fixture
def drawn(monkeypatch, tmp_path):
    """The formats that matplotlib was asked for."""
    formats, save = [], Figure.savefig
    monkeypatch.setenv("WOODLIB_CACHE", str(tmp_path))
    monkeypatch.setattr(
        Figure, "savefig", lambda *a, **k: formats.append(k["format"]) or save(*a, **k)
    )
    return formats


def test_an_equal_figure_is_drawn_once(drawn):
    first, again = (drawing.draw(figure(), for_print=True) for _ in range(2))
    assert first == again and drawn == ["tiff", "pdf"]
    assert not drawing.draw(figure(), for_print=False).printed


@pytest.mark.parametrize(
    "change",
    [
        lambda axes: axes.lines[0].set_ydata([0, 1]),
        lambda axes: axes.lines[0].set_color("red"),
        lambda axes: axes.get_legend().texts[0].set_text("another"),
        lambda axes: axes.set_xlim(0, 9),
        lambda axes: axes.images[0].set_clim(0, 3),
        lambda axes: axes.images[0].set_data(np.ma.masked_array(np.eye(3), np.eye(3))),
        lambda axes: axes.figure.set_figheight(2),
        lambda axes: matplotlib.rcParams.update({"savefig.facecolor": "red"}),
    ],
)
def test_any_change_is_drawn(drawn, change):
    before, changed = drawing.draw(figure(), False), figure()
    with matplotlib.rc_context():
        change(changed.axes[0])
        assert drawing.draw(changed, False).screen != before.screen


def test_a_figure_that_calls_a_users_function_is_always_drawn(drawn):
    for _ in range(2):
        made = figure()
        made.axes[0].xaxis.set_major_formatter(lambda x, _: f"{x} µm")
        drawing.draw(made, False)
    assert len(drawn) == 2
