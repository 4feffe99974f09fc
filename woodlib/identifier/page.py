"""A web page, in one file, that shows each query beside its nearest references."""

import base64
from collections.abc import Sequence
from html import escape
from pathlib import Path

from woodlib.errors import WoodlibError
from woodlib.files import atomic
from woodlib.identifier.answer import SHOWN, Answer, percent
from woodlib.identifier.model import Identifier

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="generator" content="woodlib identify">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Wood identification</title>
<style>
body { font: 16px/1.4 sans-serif; max-width: 62em; margin: auto; padding: 1em; color: #222 }
section { border-left: 5px solid #0072B2; padding-left: 1em; margin: 2em 0 }
section.unfamiliar { border-color: #D55E00 }
.row { display: flex; flex-wrap: wrap; gap: 1em; margin: 1em 0 }
figure { margin: 0; flex: 1 1 140px; max-width: 224px; font-size: 14px; overflow-wrap: anywhere }
img { width: 100% }
td { padding-right: 1em }
</style>
<h1>Wood identification</h1>
"""


def check_replaceable(path: Path) -> None:
    """Refuse a place that holds anything but such a page."""
    if path.is_file():
        with path.open(encoding="utf-8", errors="replace") as file:
            if 'content="woodlib identify"' in file.read(200):
                return
    if path.exists():
        raise WoodlibError(f"{path} exists and is not woodlib's page. Choose another file name.")


def write_page(identifier: Identifier, answers: Sequence[Answer], path: Path) -> None:
    """The pictures are the middle of each image as the model saw it: grey, stretched, upright."""
    check_replaceable(path)
    about = [f"<p>{escape(line)}</p>" for line in identifier.summary().splitlines()[:2]]
    sections = [_section(identifier, answer) for answer in answers]
    with atomic(path) as draft:
        draft.write_text(_HEAD + "\n".join(about + sections), "utf-8", errors="replace")


def _section(identifier: Identifier, answer: Answer) -> str:
    parts = [f"<h2>{escape(answer.headline)}</h2><p>{escape(answer.set_line)}</p>"]
    if not answer.unfamiliar:
        rows = (
            f"<tr><td>{escape(percent(c.probability))}<td><i>{escape(c.species)}</i>"
            for c in answer.candidates[:SHOWN]
        )
        parts.append(f"<table>{''.join(rows)}</table>")
    for name, plane, picture in zip(answer.images, answer.planes, answer.thumbnails, strict=True):
        figures = [_figure(picture, f"<b>Query</b>, {plane}", name)]
        figures += [
            _figure(
                identifier.views[plane].thumbnail_of(r.path), f"<i>{escape(r.species)}</i>", r.path
            )
            for r in answer.references
            if (r.query, r.plane) == (name, plane)
        ]
        parts.append(f'<div class="row">{"".join(figures)}</div>')
    parts += [f"<p><small>{escape(note)}</small></p>" for note in answer.notes]
    return f'<section class="{"unfamiliar" * answer.unfamiliar}">{"".join(parts)}</section>'


def _figure(jpeg: bytes, title: str, name: str) -> str:
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    image = f'<img src="{source}" alt="{escape(name)}">'
    return f"<figure>{image}<figcaption>{title}<br>{escape(name)}</figcaption></figure>"
