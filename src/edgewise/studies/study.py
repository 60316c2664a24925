"""`Study`: a table of runs, a figure and the findings, and the folder that holds them."""

import base64
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from edgewise.errors import InputError
from edgewise.files import replacing
from edgewise.io.write import write_table
from edgewise.studies.runner import JOURNAL

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body{font:16px/1.5 system-ui,sans-serif;color:#1d2330;max-width:56rem;margin:2rem auto;padding:0 1rem}
img{max-width:100%}table{border-collapse:collapse;font-variant-numeric:tabular-nums}
td,th{padding:.15rem .9rem;text-align:right;border-bottom:1px solid #dde1e8}"""


@dataclass(frozen=True, repr=False)
class Study:
    """
    Attributes:
        results: A row for each training.
        summary: The means, as text.
        findings: What the runs show, with their uncertainty, a sentence or two each.
    """

    title: str
    method: str
    results: pl.DataFrame
    summary: pl.DataFrame
    findings: Sequence[str]
    figure: "Figure"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `results.csv`, `figure.png` and a self-contained `report.html`."""
        write_table(self.results, Path(folder, "results.csv"))
        head = f'<meta charset="utf-8"><title>{escape(self.title)}</title><style>{_STYLE}</style>'
        page = f'<!doctype html><html lang="en"><head>{head}</head><body>{self._repr_html_()}</body></html>'
        for name, content in ("figure.png", self._png()), ("report.html", page.encode()):
            with replacing(Path(folder, name)) as scratch:
                scratch.write_bytes(content)

    def to_dict(self) -> dict[str, Any]:
        return {"method": self.method, "findings": list(self.findings), "results": self.results.to_dicts()}

    def __str__(self) -> str:
        lines = [self.summary.columns, *self.summary.rows()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = "\n".join("   ".join(map(str.rjust, line, widths)) for line in lines)
        return "\n\n".join([self.method, table, "\n".join(self.findings)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        def each(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        rows = [each("th", self.summary.columns), *(each("td", row) for row in self.summary.rows())]
        source = "data:image/png;base64," + base64.b64encode(self._png()).decode()
        picture = f'<img alt="{escape(self.title)}" src="{source}">'
        table = "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
        top = f"{each('h1', [self.title])}<ul>{each('li', self.findings)}</ul>"
        return top + picture + each("p", [self.method]) + table

    def _png(self) -> bytes:
        self.figure.savefig(buffer := io.BytesIO(), format="png", dpi=150)
        return buffer.getvalue()


def folder_for(output: str | os.PathLike[str] | None) -> Path | None:
    """The output folder, made before any long work."""
    if output is None:
        return None
    names = [name for name in ("results.csv", "figure.png", "report.html") if Path(output, name).exists()]
    if names and not Path(output, JOURNAL).exists():
        raise InputError(f"{output} holds a {names[0]} that no study wrote there. Choose another folder.")
    try:
        Path(output).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {output}: {error.strerror}.") from error
    return Path(output)
