"""The case report: one web page, for a phone or for A4, from which an answer can be checked."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import date
from html import escape
from pathlib import Path

import numpy as np

import woodlib
from woodlib.anatomy.features import CHARACTERS, characters_of
from woodlib.files import atomic, check_own_page
from woodlib.identifier import pictures
from woodlib.identifier.answer import ERRORS, SHOWN, Answer, percent
from woodlib.identifier.batch import Case
from woodlib.identifier.model import Identifier
from woodlib.imagefile import ImageSource

MOST_IMAGES = 3  # of a specimen
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="generator" content="woodlib identify">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Wood identification report</title>
<style>
body { font: 16px/1.45 sans-serif; max-width: 52em; margin: auto; padding: 1em; color: #222 }
body { overflow-wrap: anywhere }
h1 { font-size: 1em; color: #555 } h2 { margin: .2em 0; line-height: 1.2 }
h3 { margin: 1.4em 0 .3em }
.lead, .warning { border-left: 5px solid #0072B2; padding: .1em 1em; margin: 1em 0 }
.warning, .lead.amiss { border-color: #D55E00 }
.row { display: grid; grid-template-columns: repeat(3, 1fr); gap: .5em; margin: .5em 0 }
.queries { grid-template-columns: repeat(auto-fill, minmax(min(100%, 19em), 1fr)) }
figure { margin: 0; font-size: 13px } img { width: 100% } small, .file { color: #555 }
table { border-collapse: collapse; font-size: 14px; overflow-wrap: normal } .wide { width: 100% }
td, th { padding: .25em .4em; border-bottom: 1px solid #ddd; text-align: left }
section + section { margin-top: 3em; break-before: page }
figure, table, .group { break-inside: avoid } h3, h3 + p { break-after: avoid }
@media (max-width: 30em) {
  .wide { font-size: 12px } td, th { padding: .25em } .row .file { display: none }
}
@page { size: A4; margin: 15mm }
@media print {
  body { font-size: 10pt; padding: 0 } .row { max-width: 130mm } .row .file { font-size: 7pt }
  .queries { max-width: none; grid-template-columns: repeat(3, 1fr) }
}
</style>
<h1>Wood identification report</h1>
"""


def check_replaceable(path: Path) -> None:
    """Refuse a place that holds anything but such a page."""
    check_own_page(path, "woodlib identify", "woodlib's page")


def write_page(model: Identifier, model_file: Path, cases: Sequence[Case], path: Path) -> None:
    check_replaceable(path)
    parts = [_HEAD]
    if model.simulated:
        warning = "The references are simulated wood. This report says nothing about real wood."
        parts.append(f'<div class="warning"><p><b>{warning}</b></div>')
    parts += [f"<section>{_case(model, case)}</section>" for case in cases]
    parts.append(_record(model, model_file, cases))
    with atomic(path) as draft:
        draft.write_text("\n".join(parts), "utf-8", errors="replace")


def _case(model: Identifier, case: Case) -> str:
    answer, name = case.answer, f"<small>Specimen: {escape(case.specimen.name)}</small>"
    errors = _paragraphs(f"Not judged: {error}" for error in case.errors)
    if answer is None:
        return f'<div class="lead amiss"><h2>No image could be judged.</h2>{errors}{name}</div>'
    headline = escape(answer.headline)
    if answer.verdict.name and answer.verdict.rank != "family":
        named = escape(answer.verdict.name)
        headline = headline.replace(named, f"<i>{named}</i>", 1)
    amiss = not answer.verdict.rank or (answer.claim and answer.claim.result != "consistent")
    caution = "This is a lead, not proof. Have a wood anatomist confirm it before you act on it."
    lead = f"<h2>{headline}</h2>{_paragraphs([*answer.findings, caution])}{errors}{name}"
    compared = _compared(model, answer)
    return "".join([
        f'<div class="lead{" amiss" if amiss else ""}">{lead}</div>',
        _queries(answer),
        _references(model, answer, compared),
        _measurements(model, answer, compared),
        f'<div class="group">{_trust(answer)}</div>',
    ])  # fmt: skip


def _compared(model: Identifier, answer: Answer) -> dict[str, str]:
    """The species to set beside the query, each with the reason."""
    ranked = [candidate.species for candidate in answer.candidates]
    roles = dict(zip(ranked, ("closest", "next closest"), strict=False))
    genus = dict(zip(model.species, model.genera, strict=True))
    for name in [s for s in ranked if answer.claim and answer.claim.name in (s, genus[s])][:1]:
        roles[name] = f"{roles[name]}, and claimed" if name in roles else "claimed"
    return roles


def _queries(answer: Answer) -> str:
    odd = {one["image"] for one in answer.disagreeing}
    shown = sorted(answer.sightings, key=lambda seen: seen.name not in odd)[:MOST_IMAGES]
    figures, outlines = [], []
    for seen in shown:
        jpeg, has_vessels = pictures.query(seen)
        outlines.append(has_vessels)
        remarks = (
            [seen.plane] + ["no scale"] * (not seen.um_per_px) + ["disagrees"] * (seen.name in odd)
        )
        figures.append(pictures.figure(jpeg, f"{Path(seen.name).name} ({', '.join(remarks)})"))
    key = "Vessels, which carried the sap, are outlined: in blue, or orange if the edge cuts them. "
    rest = f"{len(shown)} of the {len(answer.images)} images are shown."
    about = key * any(outlines) + rest * (len(answer.images) > len(shown))
    row = f'<div class="row queries">{"".join(figures)}</div>'
    return f"<h3>The wood in question</h3><small>{about}</small>{row}"


def _references(model: Identifier, answer: Answer, compared: dict[str, str]) -> str:
    seen = min(answer.sightings, key=lambda one: one.plane != "transverse")
    view, groups = model.views[seen.plane], []
    for species, role in compared.items():
        figures = [
            pictures.figure(
                pictures.reference(view.thumbnail_of(one.path), one.width),
                f"{model.group_name} {one.tree}" if one.tree else "",
                Path(one.path).name,
            )
            for one in view.nearest(seen, species)
        ]
        row = "".join(figures) or f"There is no {seen.plane} reference."
        title = f"<b><i>{escape(species)}</i></b>: {role}"
        groups.append(f'<div class="group">{title}<div class="row">{row}</div></div>')
    about = "Of each species, those most like the wood in question: in grey, and turned upright."
    return f"<h3>Known wood, for comparison</h3><p><small>{about}</small>{''.join(groups)}"


def _measurements(model: Identifier, answer: Answer, compared: dict[str, str]) -> str:
    title = "<h3>Measurements</h3>"
    measured = [seen for seen in answer.sightings if not np.isnan(seen.distances[2, 0])]
    if not measured or (ranges := model.views[measured[0].plane].ranges) is None:
        holds = any(view.anatomy for view in model.views.values())
        cause = "No vessels could be measured in this wood." if holds else "The model holds none."
        return f"{title}<p>{cause} The answer rests on the texture alone."
    own = characters_of(np.array([seen.measured for seen in measured])).mean(axis=0)
    columns = [ranges[model.species.index(species)] for species in compared]
    head = "".join(
        f"<th><i>{escape(species)}</i><br><small>{column[0, 2]:.0f} {escape(model.group_name)}"
        f"{'s' * (int(column[0, 2]) != 1)}</small>"
        for species, column in zip(compared, columns, strict=True)
    )
    rows = "".join(
        f"<tr><td>{name}<td><b>{_number(own[at])}</b>"
        + "".join(f"<td>{_span(*column[at, :2])}" for column in columns)
        for at, name in enumerate(CHARACTERS)
    )
    about = (
        f"For each species, the range of the means of its {model.group_name}s. So few show only "
        "part of its range in nature. Vessels narrower than about 30 µm are missed."
    )
    table = f'<table class="wide"><tr><th><th>This wood{head}{rows}</table>'
    return f"{title}{table}{_paragraphs([about], True)}"


def _trust(answer: Answer) -> str:
    parts = ["<h3>How far to trust this</h3>"]
    if not answer.unfamiliar:
        sentence = (
            f"{answer.ranking_title}, these are the chances. They hold only if the wood is one of "
            "those species, which is why the finding above may say less."
        )
        chances = [(one.probability, f"<i>{escape(one.species)}</i>") for one in answer.candidates]
        parts += [_paragraphs([sentence]), _shares(chances[:SHOWN])]
    if answer.error_rates:
        sentence = "Tried on known wood that it had not seen, the model erred about this often:"
        rates = [(rate, ERRORS[name]) for name, rate in answer.error_rates.items()]
        parts += [_paragraphs([sentence]), _shares(rates)]
    return "".join([*parts, _paragraphs(answer.notes, True)])


def _record(model: Identifier, model_file: Path, cases: Sequence[Case]) -> str:
    seen = [one for case in cases if case.answer for one in case.answer.sightings]
    files = {one.name: Path(one.source.path) for one in seen if isinstance(one.source, ImageSource)}
    hashes = [
        f"{name}: {hashlib.sha256(file.read_bytes()).hexdigest()}"
        for name, file in {f"The model, {model_file.name}": model_file, **files}.items()
    ]
    lines = [
        f"Written on {date.today().isoformat()} by woodlib {woodlib.__version__}.",
        *model.summary().splitlines()[:2],
        f"The species that it holds: {', '.join(model.species)}.",
        "Each file's SHA-256 hash, a fingerprint that changes if the file does:",
    ]
    return f"<h3>For the record</h3>{_paragraphs([*lines, *hashes], True)}"


def _paragraphs(lines: Iterable[str], small: bool = False) -> str:
    return "".join(
        f"<p><small>{escape(line)}</small></p>" if small else f"<p>{escape(line)}</p>"
        for line in lines
    )


def _shares(rows: Iterable[tuple[float, str]]) -> str:
    return (
        f"<table>{''.join(f'<tr><td>{escape(percent(p))}<td>{what}' for p, what in rows)}</table>"
    )


def _number(value: float) -> str:
    return f"{value:.0f}" if round(value, 1) >= 10 else f"{value:.1f}"


def _span(low: float, high: float) -> str:
    return "–" if np.isnan(low) else "–".join(dict.fromkeys(map(_number, (low, high))))
