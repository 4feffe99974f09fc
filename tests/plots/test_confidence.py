import numpy as np
import pandas as pd

from woodlib.plots.confidence import reliability_diagram


def test_a_dot_is_the_mean_confidence_and_accuracy_of_its_bin():
    answers = pd.DataFrame({"confidence": [0.3, 0.3, 0.9, 1.0], "correct": [0, 1, 1, 1]})
    [dots] = reliability_diagram({"one": answers}).axes[0].collections
    assert np.allclose(dots.get_offsets(), [[0.3, 0.5], [0.95, 1]])


def test_the_counts_of_neighbouring_dots_do_not_collide():
    answers = pd.DataFrame({"confidence": [0.79, 0.81] * 500, "correct": 1})
    figure = reliability_diagram({"one": answers, "two": answers})
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in [*figure.axes[0].texts, figure.axes[0].title]]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 5
