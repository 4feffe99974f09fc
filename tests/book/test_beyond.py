from itertools import product

import pandas as pd
import pytest

from woodlib.book.beyond import folds_with_trees


@pytest.mark.parametrize(("same_total", "images"), [(False, 6), (True, 3)])
def test_each_fold_trains_on_two_other_trees(same_total, images):
    rows = pd.DataFrame(product("ab", "1234", "xyz"), columns=["species", "tree", "sample"])
    folds = folds_with_trees(rows, 2, 3, same_total)
    assert [set(rows["tree"][test]) for _, test in folds] == [{"1"}, {"2"}, {"3"}]
    for train, test in folds:
        assert set(rows["tree"][train]) == set("123") - set(rows["tree"][test])
        assert rows["species"][train].value_counts().tolist() == [images, images]
