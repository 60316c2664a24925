"""`Study`: a table of runs, a figure and the findings, and the folder that holds them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from edgewise.errors import InputError
from edgewise.files import replacing
from edgewise.io.write import write_table
from edgewise.studies.page import Page, Section, literal, png
from edgewise.studies.runner import JOURNAL

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("results.csv", "figure.png", "report.html", "groups.csv")


@dataclass(frozen=True, repr=False)
class Study:
    """
    Attributes:
        results: A row for each training.
        summary: The means, as text.
        findings: What the runs show, with their uncertainty, a sentence or two each.
        details: Further sections of the report.
        tables: Further results, by the name of their file.
    """

    title: str
    method: str
    results: pl.DataFrame
    summary: pl.DataFrame
    findings: Sequence[str]
    figure: "Figure"
    details: Sequence[Section] = ()
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)

    def __post_init__(self) -> None:
        literal(self.figure)

    @property
    def page(self) -> Page:
        first = Section("", [self.figure, self.method, self.summary])
        return Page(self.title, self.findings, [first, *self.details])

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `results.csv`, `figure.png`, a self-contained `report.html` and any further tables."""
        for name, table in {"results": self.results, **self.tables}.items():
            write_table(table, Path(folder, f"{name}.csv"))
        with replacing(Path(folder, "figure.png")) as scratch:
            scratch.write_bytes(png(self.figure))
        self.page.save(Path(folder, "report.html"))

    def to_dict(self) -> dict[str, Any]:
        return {"method": self.method, "findings": list(self.findings), "results": self.results.to_dicts()}

    def __str__(self) -> str:
        lines = [self.summary.columns, *self.summary.rows()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = "\n".join("   ".join(map(str.rjust, line, widths)) for line in lines)
        return "\n\n".join([self.method, table, "\n".join(self.findings)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self.page._repr_html_()


def text_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> pl.DataFrame:
    """A table of texts. A heading that repeats an earlier one, as a user's name may, gets spaces after it."""
    names = [name + " " * list(header[:k]).count(name) for k, name in enumerate(header)]
    return pl.DataFrame([list(map(str, row)) for row in rows], dict.fromkeys(names, pl.String), orient="row")


def folder_for(output: str | os.PathLike[str] | None) -> Path | None:
    """The output folder, made before any long work."""
    if output is None:
        return None
    names = [name for name in FILES if Path(output, name).exists()]
    if names and not Path(output, JOURNAL).exists():
        raise InputError(f"{output} holds a {names[0]} that no study wrote there. Choose another folder.")
    try:
        Path(output).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {output}: {error.strerror}.") from error
    return Path(output)
