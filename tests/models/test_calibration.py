import numpy as np
import pytest

from woodlib.models.calibration import calibrate


def draw(n, seed, separation=2.0, n_species=10):
    rng = np.random.default_rng(seed)
    species = rng.integers(n_species, size=n)
    features = 20 + rng.normal(size=(n, n_species)) - separation * np.eye(n_species)[species]
    return np.stack([features, rng.chisquare(5, (n, n_species))], 1), species


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_on_fresh_rows_confidence_coverage_and_false_alarms_are_as_promised(level):
    distances, species = draw(1500, 1)
    probabilities, in_set, strangeness = calibrate(*draw(3000, 0), np.arange(3000) // 10).judge(
        distances, level
    )
    familiar, right = strangeness.max(axis=1) <= 1, probabilities.argmax(axis=1) == species
    assert probabilities.max(axis=1)[familiar].mean() == pytest.approx(right.mean(), abs=0.04)
    assert level - 0.02 < in_set[np.arange(1500), species].mean() < level + 0.06
    assert 1 - familiar.mean() == pytest.approx(0.07, abs=0.025)


@pytest.mark.parametrize("n_species", [2, 10])
def test_a_flagged_row_keeps_its_ranking_and_loses_its_confidence(n_species):
    calibration = calibrate(*draw(200, 0, 8, n_species), np.arange(200) // 4)
    distances, _ = draw(20, 1, 8, n_species)
    distances[:, 1] = calibration.limits[1] * 1.01
    probabilities, in_set, _ = calibration.judge(distances)
    assert (probabilities.argmax(axis=1) == distances[:, 0].argmin(axis=1)).all()
    assert probabilities.max() < max(0.4, 1 / n_species + 0.01) and in_set.sum(axis=1).min() >= 2


def test_a_few_lucky_trees_give_no_certainty():
    distances, species = draw(40, 0, separation=15)
    verdict = calibrate(distances, species, np.arange(40) // 10).judge(distances)
    assert np.median(verdict.probabilities.max(axis=1)) == pytest.approx(0.9, abs=0.02)


def test_a_tree_with_many_fields_counts_once():
    def trees(n, seed):
        rng, (distances, species) = np.random.default_rng(seed), draw(n, seed)
        fields = distances.repeat(3, 0) + rng.normal(0, 0.1, (3 * n, 2, 10))
        return fields, species.repeat(3), np.arange(n).repeat(3)

    fresh, truth, _ = trees(1000, 99)
    covered = []
    for seed in range(20):
        distances, species, unit = trees(18, seed)
        easiest = np.argmin(distances[np.arange(54), 0, species] - distances[:, 0].mean(axis=1))
        rows = np.r_[np.arange(54), np.tile(np.flatnonzero(unit == unit[easiest]), 66)]
        crowded = calibrate(distances[rows], species[rows], unit[rows])
        even = calibrate(distances, species, unit)
        assert crowded.temperature == pytest.approx(even.temperature)
        assert crowded.limits == pytest.approx(even.limits)
        covered.append(crowded.judge(fresh).in_set[np.arange(3000), truth].mean())
    assert 0.89 < np.mean(covered) < 0.97


def test_many_images_of_too_few_trees_rule_nothing_out():
    distances, species = draw(400, 0, separation=5)
    assert calibrate(distances, species, np.arange(400) % 8).judge(distances, 0.9).in_set.all()
