import pandas as pd

from woodlib.plots.pca import pca_explorer, pca_panels

POINTS = pd.DataFrame(
    [("p", "a", 0, 1, "<1>"), ("p", "b", 2, 3, "2"), ("q", "b", 4, 5, "3"), ("r", "c", 6, 7, "4")],
    columns=["panel", "species", "PC 1", "PC 2", "name"],
)


def test_a_species_keeps_its_colour_from_panel_to_panel():
    first, second, *_ = (ax.collections for ax in pca_panels(POINTS, "species").axes)
    assert second[0].get_offsets().tolist() == [[4, 5]]
    assert (first[0].get_facecolor()[1] == second[0].get_facecolor()[0]).all()


def test_the_explorer_puts_each_point_in_its_panel_and_each_species_once_in_the_legend():
    traces = pca_explorer(POINTS).data
    assert [(trace.x, trace.xaxis, trace.showlegend) for trace in traces] == [
        ((0,), "x", True),
        ((2,), "x", True),
        ((4,), "x2", False),
        ((6,), "x3", True),
    ]
    assert traces[0].text == ("&lt;1&gt;",)
