"""A progress bar that suits where it is shown: a terminal, a notebook or a log."""

import math
import sys
from typing import Any

from tqdm import tqdm


def progress(total: int, description: str) -> tqdm:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    options: dict[str, Any] = {}
    if hasattr(shell, "kernel"):
        options = {"file": _Output(), "delay": 1, "mininterval": 0.5}
    elif not sys.stderr.isatty():
        options = {"file": _Log(), "mininterval": 30, "maxinterval": math.inf}
    return tqdm(total=total, desc=description, leave=False, **options)


class _Log:
    """A line at the start, and another now and then."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)


class _Output:
    """One output, redrawn and at last emptied. What goes to stderr would stay, in red."""

    handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        if self.handle is None:
            self.handle = display({"text/plain": ""}, raw=True, display_id=True)
        self.handle.update({"text/plain": text.strip()}, raw=True)
