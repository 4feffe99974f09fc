import numpy as np
import pandas as pd

from woodlib.plots.confidence import reliability_diagram


def test_a_dot_is_the_mean_confidence_and_accuracy_of_its_bin():
    answers = pd.DataFrame({"confidence": [0.3, 0.3, 0.9, 1.0], "correct": [0, 1, 1, 1]})
    [dots] = reliability_diagram({"one": answers}).axes[0].collections
    assert np.allclose(dots.get_offsets(), [[0.3, 0.5], [0.95, 1]])
