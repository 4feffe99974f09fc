"""Errors that are the user's to mend. Commands print them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class WoodlibError(ValueError):
    """Bad input. The message names the file or setting, the cause and the remedy."""


class Unsupported(WoodlibError):
    """Sound data that cannot support this experiment: one plane, no tree ids, and the like."""


def is_out_of_memory(error: BaseException) -> bool:
    """OpenCV and libjpeg raise their usual errors for it, and tell it only by their words."""
    signs = ("Insufficient memory", "bad_alloc", "bad allocation")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not among the `known` ones.

    >>> suggest("sed", ["seed", "folds"])
    "Did you mean 'seed'? Choose from: seed, folds."
    """
    names = list(known)
    guess = "".join(f"Did you mean {name!r}? " for name in get_close_matches(word, names, n=1))
    return f"{guess}Choose from: {', '.join(names)}."


def some_of(names: Iterable[str], most: int = 10) -> str:
    """A list that is short enough for a message.

    >>> some_of("abcd", most=2)
    'a, b and 2 more'
    """
    listed = list(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
