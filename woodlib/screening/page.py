"""A web page, in one file, that shows a curator each finding beside its pictures."""

import base64
from collections.abc import Sequence
from functools import cache
from html import escape
from pathlib import Path

from woodlib.collection import Report
from woodlib.files import atomic, check_own_page
from woodlib.images import as_jpeg, rescale
from woodlib.screening.review import TOPICS, Finding

MOST_SHOWN = 24  # findings of one topic that get pictures
_SIDE = 320
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="generator" content="woodlib check">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Audit of a wood collection</title>
<style>
body { font: 16px/1.4 sans-serif; max-width: 72em; margin: auto; padding: 1em; color: #222;
  overflow-wrap: anywhere }
h2 { border-bottom: 2px solid #0072B2; margin-top: 2em }
.error { color: #B34700 }
.cards, .groups { display: flex; flex-wrap: wrap; gap: 0.5em 1.5em }
article { flex: 1 1 100%; margin-bottom: 1em }
.images article { flex: 0 1 260px }
.copies article { flex: 0 1 540px }
article p { margin: 0.3em 0 }
.group { flex: 1 1 260px; max-width: 540px }
.group b { display: block; font-size: 14px }
.row { display: flex; gap: 6px }
figure { margin: 0; flex: 1; max-width: 260px; font-size: 12px; color: #555 }
img { width: 100% }
</style>
<h1>Audit of a wood collection</h1>
"""


def check_replaceable(path: Path) -> None:
    """Refuse a place that holds anything but such a page."""
    check_own_page(path, "woodlib check", "an audit's page")


def write_page(report: Report, findings: Sequence[Finding], path: Path) -> None:
    """The audit's errors and warnings, then the findings, topic by topic."""
    check_replaceable(path)
    collection = report.collection
    sources = dict(zip(collection.table["name"], collection.sources(), strict=True))

    @cache
    def figure(name: str) -> str:
        image = sources[name].read_colour()
        jpeg = base64.b64encode(as_jpeg(rescale(image, min(1, _SIDE / max(image.shape))), 70))
        picture = f'<img src="data:image/jpeg;base64,{jpeg.decode()}" alt="{escape(name)}">'
        return f"<figure>{picture}<figcaption>{escape(name)}</figcaption></figure>"

    def card(finding: Finding) -> str:
        groups = "".join(
            f'<div class="group"><b>{escape(caption)}</b>'
            f'<div class="row">{"".join(map(figure, names))}</div></div>'
            for caption, names in finding.pictures.items()
        )
        message = "" if finding.topic == "copies" else escape(finding.problem.message)
        return f'<article><p>{message}</p><div class="groups">{groups}</div></article>'

    about = f"{collection.source}{' (simulated)' * collection.simulated}: {report.counts}."
    by_topic = {topic: [one for one in findings if one.topic == topic] for topic in TOPICS}
    links = (f'<li><a href="#{t}">{TOPICS[t]}</a>: {len(some)}' for t, some in by_topic.items())
    parts = [f"<p>{escape(about)}</p><ul>{''.join(links)}</ul><h2>Errors and warnings</h2><ul>"]
    for problem in report.problems:
        text = problem.message if problem.path == str(collection.source) else str(problem)
        parts.append(f'<li class="{problem.severity}">{problem.severity.title()}: {escape(text)}')
    parts.append("</ul>" if report.problems else "</ul><p>None.</p>")
    for topic, some in by_topic.items():
        cards = "".join(map(card, some[:MOST_SHOWN])) or "Nothing was found."
        parts.append(
            f'<h2 id="{topic}">{TOPICS[topic]}</h2><div class="cards {topic}">{cards}</div>'
        )
        if rest := "".join(f"<li>{escape(str(one.problem))}" for one in some[MOST_SHOWN:]):
            more = f"<summary>{len(some) - MOST_SHOWN:,} more</summary>"
            parts.append(f"<details>{more}<ul>{rest}</ul></details>")
    with atomic(path) as draft:
        draft.write_text(_HEAD + "\n".join(parts), "utf-8", errors="replace")
