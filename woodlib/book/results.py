"""Showing and saving scores in the same words in every chapter."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from woodlib.book.page import Page
from woodlib.evaluation import Predictions, score_table

_SPLITS = {
    "tiles": "- `tiles` deals the rows into folds at random. It is **very optimistic** if images "
    "are cut: other tiles of the same image are then in training.",
    "samples": "- `samples` deals whole samples into folds. It is **optimistic**: a {group} may "
    "be on both sides.",
    "trees": "- `trees` tests {groups} that were never seen in training.",
}


def say_splits(page: Page, splits: Sequence[str], planes: Sequence[str], augment: Any) -> None:
    """Say how the page scores, and how far to trust that. What it saves then names `splits`."""
    page.splits = splits
    cut = "whole" if augment in (None, "whole") else "with the tiling **{tiling}**"
    opening = f"This page uses the {{planes}} images, {cut}, and splits them like this:\n"
    page.say(opening + "\n".join(_SPLITS[name] for name in splits), planes=planes, tiling=augment)


def say_notes(page: Page, results: Iterable[Predictions], but: Sequence[str] = ()) -> None:
    """Say once what `results` left out, `but` for the notes that the page has shown already."""
    for note in dict.fromkeys(note for one in results for note in one.notes):
        if note not in but:
            page.say("**Note.** {note}", note=note)


def save_results(page: Page, results: Mapping[Any, Predictions], name: str, *keys: str) -> None:
    """Save every prediction of `results`, and their scores unrounded."""
    if "split" not in keys:
        results = {
            (*(key if len(keys) > 1 else [key]), one.split): one for key, one in results.items()
        }
        keys = (*keys, "split")
    tables = {key: one.table.assign(correct=one.correct) for key, one in results.items()}
    every = pd.concat(tables, names=list(keys)).reset_index(list(keys))
    page.predictions(every.reset_index(drop=True), name)
    page.predictions(score_table(results, *keys), f"{name}-scores")
