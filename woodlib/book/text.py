"""Sentences and tables as HTML, in which the values stay text whatever they hold."""

import html
import re
from collections.abc import Mapping
from string import Formatter
from typing import Any

import numpy as np
import pandas as pd
from markdown_it import MarkdownIt

MOST_ITEMS = 10
MOST_ROWS = 500

_MARKDOWN = MarkdownIt("commonmark", {"html": False})
_SLOT = re.compile("\ue000([0-9]+)\ue001")  # private-use characters: Markdown leaves them alone


def plural(noun: str) -> str:
    """
    >>> [plural(noun) for noun in ("tree", "batch", "family", "genus", "species")]
    ['trees', 'batches', 'families', 'genera', 'species']
    """
    for ending, replacement in (
        ("species", "species"),
        ("genus", "genera"),
        ("(?<![aeiou])y", "ies"),
        ("(s|x|ch|sh)", r"\1es"),
    ):
        if re.search(f"{ending}$", noun):
            return re.sub(f"{ending}$", replacement, noun)
    return f"{noun}s"


def value_html(value: Any, spec: str = "", group: str = "tree") -> str:
    """One value. `spec` is Python's, or `species` for italics, or `#noun` for a count.

    >>> value_html(["Acer <x>", "Ulmus"], "species")
    '<i>Acer &lt;x&gt;</i> and <i>Ulmus</i>'
    >>> value_html(1, "#image"), value_html((0.4, 0.61), ".0%")
    ('1 image', '40% to 61%')
    """
    if pd.api.types.is_list_like(value):
        items = [value_html(item, spec, group) for item in value]
        if isinstance(value, tuple) and [isinstance(end, float) for end in value] == [True, True]:
            return " to ".join(items)
        if len(items) > MOST_ITEMS:
            items[MOST_ITEMS:] = [f"{len(items) - MOST_ITEMS} more"]
        return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]])) or "none"
    if pd.isna(value):
        return "–"
    if spec == "species":
        return f"<i>{html.escape(str(value))}</i>"
    if spec.startswith("#"):
        noun = group if spec == "#group" else spec[1:]
        return html.escape(f"{value:,} {noun if value == 1 else plural(noun)}")
    if isinstance(value, str):
        return html.escape(value)
    if not spec and isinstance(value, float | np.floating):
        spec = ".3f" if abs(float(value)) < 10 else ",.1f"
    return html.escape(format(value, spec))


def fill(template: str, values: Mapping[str, Any], group: str, *, inline: bool = False) -> str:
    """Markdown with `{name:spec}` fields. Values go in after the Markdown has been read.

    >>> fill("**{name}** has {n:#group}.", {"name": "*a*", "n": 2}, "source", inline=True)
    '<strong>*a*</strong> has 2 sources.'
    """
    words = {"group": group, "groups": plural(group)}
    words |= {name.title(): word[:1].upper() + word[1:] for name, word in words.items()}
    formatter = Formatter()
    markdown, slots = "", list[str]()
    for literal, field, spec, _ in formatter.parse(template):
        markdown += literal
        if field is not None:
            markdown += f"\ue000{len(slots)}\ue001"
            value, _ = formatter.get_field(field, (), {**words, **values})
            slots.append(value_html(value, spec or "", group))
    rendered = _MARKDOWN.renderInline(markdown) if inline else _MARKDOWN.render(markdown)
    return _SLOT.sub(lambda slot: slots[int(slot[1])], rendered)


def without_tags(markup: str) -> str:
    """What `fill` gave, fit for an attribute such as `alt`."""
    return re.sub("<[^>]*>", "", markup)


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with one row of headings, and its index as columns if that is more than a count."""
    if any(table.index.names) or not pd.api.types.is_integer_dtype(table.index):
        table = table.reset_index(allow_duplicates=True, names=[n or "" for n in table.index.names])
    headings = [name if isinstance(name, tuple) else (name,) for name in table.columns]
    return table.set_axis([" ".join(map(str, parts)).strip() for parts in headings], axis=1)


def table_html(table: pd.DataFrame, formats: str | Mapping[str, str]) -> str:
    """A flat table in a box that scrolls. One format alone serves every column of fractions."""
    head, columns = "", []
    for heading, column in table.head(MOST_ROWS).items():
        name = str(heading)
        numeric = pd.api.types.is_numeric_dtype(column)
        spec = "species" if name.lower() in ("species", "genus") and not numeric else ""
        if not isinstance(formats, str):
            spec = formats.get(name, spec)
        elif any(isinstance(value, float | tuple) and pd.notna(value) for value in column):
            spec = formats
        style = f'style="text-align:{"right" if numeric else "left"}"'
        head += f'<th scope="col" {style}>{html.escape(name)}</th> '
        # The space keeps the cells' words apart for the site's search.
        columns.append([f"<td {style}>{value_html(value, spec)}</td> " for value in column])
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    cut = f"<p>The first {MOST_ROWS} of {len(table):,} rows.</p>" if len(table) > MOST_ROWS else ""
    return (
        '<div class="scrolls" tabindex="0" style="overflow:auto;max-height:46em">'
        f'<table style="margin-left:0"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        f"</div>{cut}"
    )
