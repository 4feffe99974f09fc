import numpy as np
import pytest

from woodlib import Parameters, load_collection
from woodlib.errors import Unsupported
from woodlib.evaluation import evaluate
from woodlib.models.combined import Combined
from woodlib.models.discriminant import Discriminant


@pytest.mark.parametrize(("mm2", "weight"), [(20, 0.5), (1.4, 0.1)])
def test_the_distances_are_added_where_there_are_measurements(blobs, mm2, weight):
    X, y, trees = blobs()
    X[::3, 8:] = np.nan
    texture, anatomy = Discriminant(parts=[(8, 1)]), Discriminant(shrinkage=0.3)
    rows = np.column_stack([X, np.full(len(X), mm2)])[:, None]
    both = Combined(texture, anatomy, 0.5).fit(rows, y, trees).distances(rows)
    expected, has = texture.fit(X[:, :8], y, trees).distances(X[:, :8]), ~np.isnan(X[:, 8])
    expected[has] += weight * anatomy.fit(X[has, 8:], y[has], trees[has]).distances(X[has, 8:])
    assert both == pytest.approx(expected)


def test_without_a_scale_combined_is_texture_and_anatomy_is_refused(wood):
    collection, quick = load_collection(wood, n_jobs=1), Parameters(n_jobs=1)
    collection.table["um_per_px"] = np.nan
    combined, texture = (evaluate(collection, m, "trees", quick) for m in ("combined", "texture"))
    assert combined.probabilities.equals(texture.probabilities)
    with pytest.raises(Unsupported, match="um_per_px"):
        evaluate(collection, "anatomy", "trees", quick)
