from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WOODLIB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real pictures beside the checkout. They may not be copied into it."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real pictures in ../shared")
    return folder


@pytest.fixture(scope="session")
def wood(tmp_path_factory, private_cache):
    """A folder of simulated wood: four species, of which the last has one tree. Read only."""
    from woodlib.simulate import simulate

    folder = tmp_path_factory.mktemp("simulated") / "wood"
    simulate(folder, species=4, trees=3, samples=2, size=160, n_jobs=1)
    return folder


@pytest.fixture
def blobs():
    """Makes features, species and trees. `signal` parts species, and `tree_effect` trees."""
    import numpy as np

    def make(species=4, trees=4, rows=5, width=12, signal=1.0, tree_effect=0.0, seed=0):
        rng = np.random.default_rng(seed)
        tree = np.repeat(np.arange(species * trees), rows)
        y = tree // trees
        X = rng.normal(size=(len(y), width)) + signal * rng.normal(size=(species, width))[y]
        return X + tree_effect * rng.normal(size=(species * trees, width))[tree], y, tree

    return make
