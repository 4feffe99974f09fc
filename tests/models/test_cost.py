import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from woodlib.models.cost import CostSensitive, h_loss, least_cost, taxonomic_cost

# b shares a's genus, c only its family, and d nothing.
COST = taxonomic_cost(pd.DataFrame({"genus": list("GGHJ"), "family": list("FFFK")}, list("abcd")))


@pytest.mark.parametrize(
    ("species", "genus", "family", "published"), [(56, 58, 64, 0.635), (52, 56, 63, 0.683)]
)
def test_h_loss_gives_the_papers_table_4(species, genus, family, published):
    said = np.repeat(list("abcd"), np.diff([0, species, genus, family, 100]))
    assert h_loss(["a"] * 100, said, COST) == pytest.approx(published, abs=0.00051)


def test_a_likely_genus_can_beat_the_likeliest_species():
    # d costs 0.62 × 1.5 = 0.93, and a costs 0.30 + 0.38 × 1.5 = 0.87.
    assert least_cost([[0.32, 0.30, 0, 0.38]], np.array(list("abcd")), COST) == ["a"]
    y = np.repeat(list("abd"), [32, 30, 38])
    model = CostSensitive(DummyClassifier(), COST).fit(np.zeros((100, 1)), y)
    assert model.predict([[0]]) == ["a"]
    assert model.decision_function([[0]])[0] == pytest.approx([-0.87, -0.89, -0.93])
