"""Settings for a process that is woodlib's own: a command, a kernel of a build, or Sphinx."""

import atexit
import gc

TUNE = "__import__('woodlib.process').process.tune()"  # for a process that we start


def tune() -> None:
    """The libraries' imports leave many lasting objects. Spare the collector most visits."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
