import pandas as pd
from matplotlib.colors import to_hex

from woodlib.plots.census import samples_by_tree
from woodlib.plots.scores import headline_bars, score_curves, score_dots, species_dots
from woodlib.plots.theme import SPLIT_COLOURS

SCORES = pd.DataFrame(
    [
        ("b", 4, "samples", 0.9, 0.8, 1.0),
        ("b", 4, "trees", 0.5, 0.3, 0.7),
        ("a", 2, "trees", 0.4, 0.2, 0.6),
    ],
    columns=["model", "size", "split", "accuracy", "low", "high"],
)


def test_each_dot_lies_on_the_line_of_its_label_within_its_interval():
    ax = score_dots(SCORES, "model", "split").axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "a"]
    intervals, dots = ax.collections[2:]
    assert [(x, round(y)) for x, y in dots.get_offsets()] == [(0.5, 0), (0.4, 1)]
    assert [line[:, 0].tolist() for line in intervals.get_segments()] == [[0.3, 0.7], [0.2, 0.6]]
    assert to_hex(dots.get_facecolor()[0]) == SPLIT_COLOURS["trees"].lower()


def test_curves_run_from_left_to_right():
    lines = {line.get_label(): line for line in score_curves(SCORES, "size", "split").axes[0].lines}
    assert lines["trees"].get_xydata().tolist() == [[2, 0.4], [4, 0.5]]


def test_equal_scores_of_a_species_stay_visible():
    table = pd.DataFrame({"one": [0.5], "two": [0.5], "three": [0.5]}, ["Acer x"])
    first, second, third = (line.get_markersize() for line in species_dots(table).axes[0].lines)
    assert first > second > third > 0


def test_the_blocks_of_a_species_are_its_trees_end_to_end():
    samples = pd.DataFrame({"species": list("aaab"), "tree": ["1", "1", "2", None]})
    blocks = samples_by_tree(samples).axes[0].patches
    assert [(block.get_x(), block.get_width()) for block in blocks] == [(0, 2), (2, 1), (0, 1)]


def test_the_headline_has_a_bar_and_a_number_for_each_score():
    scores = pd.DataFrame(
        {"method": list("aab"), "split": ["samples", "trees", "trees"], "accuracy": [0.9, 0.3, 0.6]}
    ).assign(low=0.1, high=1)
    figure = headline_bars(scores, {"samples": "usual", "trees": "honest"})
    [ax] = figure.axes
    assert [(bar.get_y() // 1, bar.get_width()) for bar in ax.patches] == [
        (0, 0.9),
        (0, 0.3),
        (1, 0.6),
    ]
    assert [text.get_text() for text in ax.texts] == ["90%", "30%", "60%", "a", "b"]
    assert [text.get_text() for text in figure.legends[0].texts] == ["usual", "honest"]
