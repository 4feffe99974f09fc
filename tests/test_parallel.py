import os
import signal
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info

from woodlib import Identifier, Parameters, load_collection, parallel
from woodlib.evaluation import evaluate, predict
from woodlib.methods import METHODS
from woodlib.parallel import run_all


@pytest.mark.parametrize("threads", [True, False])
def test_results_keep_their_order_and_tasks_keep_to_one_thread(threads):
    def task(number):
        time.sleep(0.01 * (number % 3))
        pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        return number, max(pools)

    done = run_all(task, range(20), 2, "test", threads=threads, batch=2)
    assert done == [(number, 1) for number in range(20)]


# Dask leaves its sockets for the garbage collector to close.
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_a_cluster_gives_the_same_results_though_a_worker_dies(wood, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    parameters = Parameters(forest_size=20, codebook_size=20)
    death = str(tmp_path / "died")

    class DiesOnce(LogisticRegression):
        def fit(self, X, y):
            if not Path(death).exists():
                Path(death).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().fit(X, y)

    def study(parameters):
        collection = load_collection(wood, n_jobs=parameters.n_jobs)
        features = METHODS["lpq-rf"].features(collection, parameters)
        results = [predict(features, DiesOnce(), "trees", parameters)]
        results += [evaluate(collection, name, "trees", parameters) for name in ("mvrf", "bof-svm")]
        return [result.probabilities for result in results]

    monkeypatch.setenv("WOODLIB_CACHE", str(tmp_path / "cluster"))
    place = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        on_cluster = study(parameters)
    assert Path(death).exists()
    monkeypatch.setenv("WOODLIB_CACHE", str(tmp_path / "alone"))
    for theirs, ours in zip(on_cluster, study(parameters.but(n_jobs=1)), strict=True):
        assert theirs.equals(ours)


def test_a_worker_follows_the_caller_into_another_folder(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
        monkeypatch.chdir(tmp_path / name)
        assert run_all(Path.read_text, [Path("file")] * 4, 2, "test") == [name] * 4


def test_processes_describe_and_identify_as_threads_do(wood, tmp_path, monkeypatch):
    def study(name):
        monkeypatch.setenv("WOODLIB_CACHE", str(tmp_path / name))
        collection = load_collection(wood)
        X = METHODS["combined"].features(collection, Parameters(planes="transverse", n_jobs=2)).X
        return X, [one.distances for one in model.look(collection.table["path"][:8], n_jobs=2)]

    model = Identifier.train(wood, parameters=Parameters(n_jobs=1))
    in_threads = study("threads")
    monkeypatch.setattr(parallel, "_WORTH_PROCESSES", 2)
    assert not parallel.better_in_threads(8, load_collection)
    assert parallel.better_in_threads(8, lambda: "code that a worker may not have")
    np.testing.assert_equal(study("processes"), in_threads)
