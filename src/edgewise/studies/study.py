"""`Study`: a table of runs, a figure and the findings, and the folder that holds them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from edgewise.drawing.figures import png
from edgewise.drawing.page import Page, Picture, Section
from edgewise.errors import InputError
from edgewise.files import replacing
from edgewise.io.write import write_table
from edgewise.studies.runner import JOURNAL

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("results.csv", "figure.png", "report.html", "groups.csv")


class Finding(NamedTuple):
    """A sentence or two about one data set, or about the whole study. The `main` ones head the report."""

    data: str
    text: str
    main: bool = False

    def __str__(self) -> str:
        return f"{self.data}: {self.text}" if self.data else self.text


def about(data: str, texts: Iterable[str]) -> list[Finding]:
    """Of which the first is the main one."""
    return [Finding(data, text, not k) for k, text in enumerate(texts)]


@dataclass(frozen=True, repr=False)
class Study:
    """
    Attributes:
        results: A row for each training.
        summary: The means, as text.
        found: What the runs show, with their uncertainty. `findings` has them as text.
        details: Further sections of the report.
        tables: Further results, by the name of their file.
    """

    title: str
    method: str
    results: pl.DataFrame
    summary: pl.DataFrame
    found: Sequence[Finding]
    figure: "Figure"
    details: Sequence[Section] = ()
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)

    @property
    def findings(self) -> list[str]:
        return list(map(str, self.found))

    @property
    def page(self) -> Page:
        return self._page(Picture(self.figure))

    def _page(self, picture: Picture) -> Page:
        names = list(dict.fromkeys(each.data for each in self.found if each.data))
        several = len(names) > 1
        main = [_sentence(each, several) for each in self.found if each.main]
        more: dict[str, list[str]] = {}
        for each in self.found:
            if not each.main:
                title = f"More on {each.data}" if several else "More findings"
                more.setdefault(title, []).append(_sentence(each, False))
        sections = [Section("", [picture]), *(Section(title, [texts]) for title, texts in more.items())]
        sections += [Section("Results", [self.summary]), *self.details]
        return Page(
            self.title, main, sections, f"{names[0]}: {self.method}" if len(names) == 1 else self.method
        )

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `results.csv`, `figure.png`, a self-contained `report.html` and any further tables."""
        for name, table in {"results": self.results, **self.tables}.items():
            write_table(table, Path(folder, f"{name}.csv"))
        with replacing(Path(folder, "figure.png")) as scratch:
            scratch.write_bytes(drawn := png(self.figure))
        self._page(Picture(self.figure, drawn=drawn)).save(Path(folder, "report.html"))

    def to_dict(self) -> dict[str, Any]:
        return {"method": self.method, "findings": self.findings, "results": self.results.to_dicts()}

    def __str__(self) -> str:
        lines = [self.summary.columns, *self.summary.rows()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = "\n".join("   ".join(map(str.rjust, line, widths)) for line in lines)
        return "\n\n".join([self.method, table, "\n".join(self.findings)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self.page._repr_html_()


def _sentence(finding: Finding, named: bool) -> str:
    text = str(finding) if named and finding.data else finding.text[:1].upper() + finding.text[1:]
    return text.replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}")


def text_table(header: Sequence[str], rows: Sequence[Sequence[Any]], groups: int = 0) -> pl.DataFrame:
    """A table of texts, whose first `groups` columns name each group once.

    A heading that repeats an earlier one, as a user's name may, gets spaces after it.
    """
    names = [name + " " * list(header[:k]).count(name) for k, name in enumerate(header)]
    cells = [
        ["" if k < groups and row[: k + 1] == above[: k + 1] else str(cell) for k, cell in enumerate(row)]
        for above, row in zip([(), *rows], rows, strict=False)
    ]
    return pl.DataFrame(cells, dict.fromkeys(names, pl.String), orient="row")


def by_data(
    header: Sequence[str], rows: Mapping[str, Iterable[Sequence[Any]]], groups: int = 0
) -> pl.DataFrame:
    """Each data set's rows in one table, under its name if there are several."""
    named = [[name, *row] for name, own in rows.items() for row in own]
    return text_table(["data", *header], named, 1 + groups)[:, int(len(rows) == 1) :]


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
