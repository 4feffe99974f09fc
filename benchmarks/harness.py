"""What the benchmarks share: simulated collections of a given shape, and a stopwatch."""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import psutil


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    result: Any

    def __str__(self) -> str:
        return f"{self.seconds:7.1f} s {self.gigabytes:5.2f} GB"


def manifest(n_samples: int, fraction: float = 1, **options: Any) -> Path:
    """A manifest of `n_samples` simulated samples, or of a `fraction` of their species."""
    from woodlib.simulate import simulated_collection

    folder = simulated_collection(masks=False, **options)
    images = pd.read_csv(folder / "manifest.csv")
    samples = images[["species", "tree", "sample"]].drop_duplicates()
    images = images.merge(samples.sample(n_samples, random_state=0))
    species = images["species"].unique()
    images = images[images["species"].isin(species[: round(fraction * len(species))])]
    path = Path(tempfile.mkdtemp(prefix="woodlib-benchmark-"), "manifest.csv")
    images.assign(path=[folder / name for name in images["path"]]).to_csv(path, index=False)
    return path


@contextmanager
def empty_cache() -> Iterator[None]:
    """A cache that holds nothing but numba's compiled loops, as after an earlier use."""
    from woodlib import cache

    usual = cache.folder()
    (usual / "numba").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "numba").symlink_to(usual / "numba")
        os.environ["WOODLIB_CACHE"] = folder
        try:
            yield
        finally:
            os.environ["WOODLIB_CACHE"] = str(usual)


def measure(function: Callable[..., Any], *args: Any) -> Run:
    """Run `function` in a new process: time from its start, and peak memory with its workers."""
    os.environ["PYTHONWARNINGS"] = "ignore:resource_tracker"  # it tidies up after ended workers
    context = multiprocessing.get_context("spawn")
    answer, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send, args=(sender, function, args))
    start, peak = time.perf_counter(), 0
    process.start()
    sender.close()
    parent = psutil.Process(process.pid)
    while not answer.poll(0.2):
        with suppress(psutil.Error):
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
    run = Run(time.perf_counter() - start, peak / 1e9, answer.recv())
    for member in [*parent.children(recursive=True), parent]:
        with suppress(psutil.Error):
            member.terminate()
    process.join()
    return run


def _send(sender: Any, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
    os.environ["TQDM_DISABLE"] = "1"
    # Under its file's name, and not as the main script, joblib's workers can import it too.
    module = import_module(Path(function.__code__.co_filename).stem)
    sender.send(getattr(module, function.__name__)(*args))
    time.sleep(60)  # until `measure` has found the workers, to end them too


def report(name: str, ours: Run, plain: Run) -> None:
    print(f"{name}\n  woodlib {ours}\n  plain   {plain}")
    print(f"  {plain.seconds / ours.seconds:.1f}× as fast")
    scores = pd.DataFrame({"woodlib": ours.result, "plain": plain.result})
    gaps = scores["woodlib"] - scores["plain"]
    print(
        f"  {len(scores)} accuracies: mean {scores['woodlib'].mean():.3f} against "
        f"{scores['plain'].mean():.3f}, largest gap {gaps.abs().max():.3f}",
        flush=True,
    )
