from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from woodlib.collection import congo_table
from woodlib.plots.confusion import confusion_matrix, error_depths, error_explorer, taxonomic_tree

NAMES = ["a <b>", "b", "c", "d"]
TAXONOMY = pd.DataFrame({"genus": list("GJGH"), "family": list("FKFF")}, NAMES)
COUNTS = pd.DataFrame([[3, 1, 0, 0], [0, 2, 0, 0], [0, 0, 0, 0], [0, 0, 4, 4]], NAMES, NAMES)


def test_relatives_are_neighbours_and_join_at_their_rank():
    tree = taxonomic_tree(TAXONOMY)
    assert tree.species == ["a <b>", "c", "d", "b"]
    assert [[1, 0], [1, 1]] in tree.lines.tolist()  # the two species of G
    assert [[2, 0.5], [2, 2]] in tree.lines.tolist()  # the two genera of F
    assert tree.taxa["family"].loc["F", ["first", "last"]].tolist() == [0, 2]


def test_without_families_the_tree_has_genera_only():
    taxonomy = TAXONOMY.assign(family=["F", None, "F", "F"])
    assert "family" not in taxonomic_tree(taxonomy).taxa
    assert not confusion_matrix(COUNTS, taxonomy).axes[1].texts


def test_cells_follow_their_species_and_an_untested_row_is_masked():
    shares = confusion_matrix(COUNTS, TAXONOMY).axes[0].collections[0].get_array()
    assert shares.tolist() == [[0.75, 0, 0, 0.25], [None] * 4, [0, 0.5, 0.5, 0], [0, 0, 0, 1]]


def test_the_names_of_77_species_line_up_with_the_trees_and_do_not_overlap():
    taxonomy = congo_table().set_index("species")
    figure = confusion_matrix(pd.DataFrame(np.eye(77), taxonomy.index, taxonomy.index), taxonomy)
    figure.set_dpi(300)
    figure.draw_without_rendering()
    matrix, left, top = figure.axes[:3]
    middles = [label.get_window_extent().y0 for label in matrix.get_yticklabels()]
    size = matrix.get_yticklabels()[0].get_fontsize()
    assert len(middles) == 77 and size > 4.9
    assert min(a - b for a, b in pairwise(middles)) > 0.9 * size * 300 / 72
    x, y = matrix.transData.transform((70, 70))
    assert left.transData.transform((0, 70))[1] == pytest.approx(y)
    assert top.transData.transform((70, 0))[0] == pytest.approx(x)


def test_the_explorer_shows_only_errors_and_names_stay_text():
    cells = error_explorer(COUNTS, TAXONOMY).data[0]
    assert [list(row) for row in cells.z][::2] == [[None, None, None, 1], [None, 4, None, None]]
    assert cells.text[0][3] == "<i>a &lt;b&gt;</i><br>taken for <i>b</i><br>1 of 4"


def test_error_depths_are_the_steps_between_the_ranks():
    accuracies = pd.DataFrame({"paper": [0.56, 0.58, 0.64]}, ["species", "genus", "family"])
    widths = [bar.get_width() for bar in error_depths(accuracies).axes[0].patches]
    assert widths == pytest.approx([0.56, 0.02, 0.06, 0.36])
