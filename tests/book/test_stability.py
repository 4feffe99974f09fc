import numpy as np
from scipy.stats import rankdata

from woodlib.book.stability import counterparts, ranks, still_on_top


def test_ranks_agree_with_scipy():
    values = np.random.default_rng(0).integers(20, size=100)
    assert ranks(values).tolist() == rankdata(-values, "ordinal").tolist()


def test_a_renumbered_codebook_keeps_its_top_only_once_its_words_are_paired():
    rng = np.random.default_rng(0)
    codebook, importance, order = rng.random((500, 128)), rng.random(500), rng.permutation(500)
    pairs = counterparts(codebook, codebook[order] + rng.normal(0, 0.05, codebook.shape))
    assert still_on_top(importance, importance[order], counterpart=pairs) == 20
    assert still_on_top(importance, importance[order]) < 5
