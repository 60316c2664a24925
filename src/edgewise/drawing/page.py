"""`Page`: a report as one HTML file that needs no network and runs no script. All text in it stays text."""

import base64
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import polars as pl

from edgewise import __version__
from edgewise.drawing import markup
from edgewise.drawing.figures import png
from edgewise.drawing.markup import each, tag
from edgewise.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGES = (".html", ".htm")
MOST_ROWS = 500


class Picture(NamedTuple):
    """A figure from `canvas`, with the caption under it. `drawn` is its `png`, if that is at hand."""

    figure: "Figure"
    caption: str = ""
    drawn: bytes = b""


class Table(NamedTuple):
    """A table whose `marked` rows stand out. Floats show four digits: give text for any other form."""

    frame: pl.DataFrame
    caption: str = ""
    marked: Sequence[int] = ()


class Code(NamedTuple):
    """A command or settings, shown as typed."""

    text: str


# Text is a paragraph, and a list of texts is a bulleted one.
Block: TypeAlias = "str | list[str] | pl.DataFrame | Table | Picture | Code"


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """
    Attributes:
        findings: Sentences in a box at the top.
        lead: A line under the title.
        facts: A few headline figures by name, such as `{"test accuracy": "81.5%"}`.
    """

    title: str
    findings: Sequence[str] = ()
    sections: Sequence[Section] = ()
    lead: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)

    def save(self, path: str | os.PathLike[str]) -> None:
        content = self.html().encode(errors="replace")
        with replacing(path) as scratch:
            scratch.write_bytes(content)

    def html(self) -> str:
        head = _HEAD + tag("title", self.title)
        return f'<!doctype html><html lang="en"><head>{head}</head><body>{self._repr_html_()}</body></html>'

    def _repr_html_(self) -> str:
        parts = [tag("h1", self.title), tag("p", self.lead, "lead") * bool(self.lead)]
        if self.facts:
            tiles = (f"<div>{tag('dt', name)}{tag('dd', fact)}</div>" for name, fact in self.facts.items())
            parts.append(f"<dl>{''.join(tiles)}</dl>")
        if self.findings:
            parts.append(f'<ul class="findings">{each("li", self.findings)}</ul>')
        for title, blocks in self.sections:
            body = "".join(_block(block, title or self.title) for block in blocks)
            parts.append(f"<section>{tag('h2', title) * bool(title)}{body}</section>")
        parts.append(tag("footer", f"Made by edgewise {__version__}"))
        return markup.untypeset(f'<style>{_STYLE}</style><main class="edgewise">{"".join(parts)}</main>')


def _block(block: Block, about: str) -> str:
    if isinstance(block, str):
        return tag("p", block)
    if isinstance(block, list):
        return f"<ul>{each('li', block)}</ul>"
    if isinstance(block, Code):
        return tag("pre", block.text)
    if isinstance(block, Table | pl.DataFrame):
        return _table(block if isinstance(block, Table) else Table(block))
    figure, caption, drawn = block
    source = "data:image/png;base64," + base64.b64encode(drawn or png(figure)).decode()
    image = f'<img alt="{escape(caption or about)}" width="{figure.get_figwidth() * 100:.0f}" src="{source}">'
    return f"<figure>{image}{tag('figcaption', caption) * bool(caption)}</figure>"


def _table(table: Table) -> str:
    frame, caption, marked = table
    columns = [[_cell(value) for value in column] for column in frame.head(MOST_ROWS)]
    kinds = ["" if all(map(_NUMBER.match, filter(None, column))) else "text" for column in columns]
    if frame.height > MOST_ROWS:
        caption = f"{caption} The first {MOST_ROWS:,} of {frame.height:,} rows.".strip()
    rows = markup.table(frame.columns, zip(*columns, strict=True), kinds, marked)
    return f'<figure class="table">{rows}{tag("figcaption", caption) * bool(caption)}</figure>'


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return "" if value is None else str(value)


_NUMBER = re.compile(r"[-+−]?\d")
_HEAD = """<meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none';img-src data:;style-src 'unsafe-inline'">
"""
# Every rule is under .edgewise, so that a notebook that shows a page keeps its own look.
_STYLE = """
.edgewise{font:16px/1.55 system-ui,sans-serif;color:#1d2330;background:#fff;max-width:60rem;margin:0 auto;
  padding:2rem 1.25rem;overflow-wrap:break-word}
.edgewise h1{font-size:1.9rem;line-height:1.2;letter-spacing:-.01em;margin:0 0 .5rem}
.edgewise h2{font-size:1.2rem;margin:2.4rem 0 .7rem;padding-bottom:.3rem;border-bottom:1px solid #dde1e8}
.edgewise .lead,.edgewise dt,.edgewise figcaption,.edgewise footer{color:#586174}
.edgewise dt,.edgewise figcaption,.edgewise footer{font-size:.875rem}
.edgewise dl{display:flex;flex-wrap:wrap;gap:.75rem;margin:1.25rem 0}
.edgewise dl div{flex:1 1 8rem;min-width:0;padding:.6rem .9rem;border:1px solid #dde1e8;border-radius:8px}
.edgewise dd{margin:0;font-size:1.4rem;font-weight:600}
.edgewise .findings{margin:1.25rem 0;padding:.8rem 1.2rem .8rem 2.2rem;background:#f0f6fb;
  border-left:4px solid #0072b2;border-radius:0 8px 8px 0}
.edgewise li+li{margin-top:.4rem}
.edgewise figure{margin:1.25rem 0;break-inside:avoid}
.edgewise figcaption{margin-top:.4rem}
.edgewise img{max-width:100%;height:auto}
.edgewise .table{overflow-x:auto}
.edgewise table{border-collapse:collapse;font-size:.925rem;font-variant-numeric:tabular-nums}
.edgewise td,.edgewise th{padding:.25rem .8rem;text-align:right;border-bottom:1px solid #e8ebf0}
.edgewise th{border-bottom:2px solid #c5cbd6;vertical-align:bottom}
.edgewise td:not(.text){white-space:nowrap}
.edgewise .text{text-align:left}
.edgewise .marked{background:#f0f6fb;font-weight:600}
.edgewise pre{padding:.8rem 1rem;background:#f5f6f8;border-radius:8px;font-size:.875rem;white-space:pre-wrap}
.edgewise footer{margin-top:3rem}
"""
