"""What the readers and the audit find. It is gathered, so that the user sees all at once."""

from collections.abc import Iterable
from typing import NamedTuple


class Problem(NamedTuple):
    """An "error" stops a collection from loading. A "warning" does not."""

    severity: str
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


def error(path: object, message: str) -> Problem:
    return Problem("error", str(path), message)


def warning(path: object, message: str) -> Problem:
    return Problem("warning", str(path), message)


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]


def counted(number: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "tree"), counted(1200, "image")
    ('1 tree', '1,200 images')
    """
    return f"{number:,} {noun}{'' if number == 1 or noun.endswith('s') else 's'}"
