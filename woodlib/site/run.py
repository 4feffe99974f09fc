"""Running chapters through papermill, side by side, in woodlib's own interpreter."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import joblib
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from tqdm import tqdm

from woodlib import cache, process
from woodlib.errors import WoodlibError


def report(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def private_environment(work: Path) -> dict[str, str]:
    """An environment in which the tools write only to `work` and the cache."""
    folders = {
        "WOODLIB_CACHE": cache.folder(),
        "MPLCONFIGDIR": cache.folder() / "matplotlib",
        "IPYTHONDIR": work / "ipython",
        "JUPYTER_CONFIG_DIR": work / "jupyter",
        "JUPYTER_DATA_DIR": work / "jupyter",
        "JUPYTER_RUNTIME_DIR": work / "jupyter",
        "TMPDIR": work / "tmp",
    }
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    theirs = ("JUPYTER_PATH", "MPLBACKEND", "PYTHONSTARTUP")
    return {
        "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin, and slow the other chapter
        **{name: value for name, value in os.environ.items() if name not in theirs},
        **{name: str(folder) for name, folder in folders.items()},
        "TQDM_DISABLE": "1",
    }


def run_chapters(
    notebooks: Mapping[str, NotebookNode], values: Mapping[str, Any], work: Path, at_once: int
) -> dict[str, tuple[NotebookNode, float]]:
    """Each notebook executed, with its seconds. The first failure stops the others."""
    environment = private_environment(work)
    # While other chapters wait no core is idle, so more workers would only cost their start.
    own_cores = {"LOKY_MAX_CPU_COUNT": str(max(1, joblib.cpu_count() // at_once))}
    kernels: list[AsyncKernelManager] = []
    stopping = threading.Event()
    cells = sum(cell.cell_type == "code" for one in notebooks.values() for cell in one.cells)
    cells += len(notebooks)  # papermill adds one to each
    bar = tqdm(total=cells, desc="Cells", leave=False, disable=None, smoothing=0)

    class OwnKernel(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # With no folder to search, "python3" is the running interpreter.
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            self.connection_file = str(work / "jupyter" / f"kernel-{id(self)}.json")
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            options["extra_arguments"] += [f"--IPKernelApp.exec_lines={process.TUNE}"]
            last = len(notebooks) - len(kernels) <= at_once
            place = {"env": environment | ({} if last else own_cores), "cwd": work}
            await super().start_kernel(**options | quiet | place)
            kernels.append(self)
            if stopping.is_set():
                _kill(self)

    def run(name: str) -> tuple[NotebookNode, float]:
        report(f"Running {name}")
        start = time.perf_counter()
        with closing(ensure_event_loop()):  # papermill would leave this thread's loop open
            executed = _execute(
                name,
                notebooks[name],
                values,
                kernel_manager_class=OwnKernel,
                on_cell_executed=lambda **_: bar.update(),
            )
        return executed, time.perf_counter() - start

    # papermill warns of a parameter that a chapter does not list, and logs what it then raises.
    logger = logging.getLogger("papermill")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    pool = ThreadPoolExecutor(at_once)
    results = {}
    try:
        running = {pool.submit(run, name): name for name in notebooks}
        for done in as_completed(running):
            name = running[done]
            results[name] = done.result()
            report(f"Finished {name} in {results[name][1]:.0f} s ({len(results)}/{len(running)})")
    finally:
        stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)
        for kernel in kernels:
            _kill(kernel)
        pool.shutdown()
        logger.setLevel(level)
        bar.close()
    return results


def _kill(kernel: AsyncKernelManager) -> None:
    child = getattr(kernel.provisioner, "process", None)
    if child is None or child.poll() is not None:
        return
    if sys.platform == "win32":
        child.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGTERM)  # its workers are in its group


def _execute(
    name: str, notebook: NotebookNode, values: Mapping[str, Any], **options: Any
) -> NotebookNode:
    try:
        return papermill.execute_notebook(
            notebook,
            None,
            dict(values),
            kernel_name="python3",
            progress_bar=False,
            start_timeout=300,
            **options,
        )
    except papermill.PapermillExecutionError as error:
        cause = f"{error.ename}: {error.evalue}".removeprefix("WoodlibError: ")
        opening = error.source.strip().partition("\n")[0]
        raise WoodlibError(
            f"Chapter {name} failed in the cell that begins `{opening}`.\n{cause}"
        ) from None
    except DeadKernelError:
        raise WoodlibError(
            f"Chapter {name} failed: its Python process was ended, most often for lack of memory. "
            "Try again with --set n_jobs=1."
        ) from None
