"""What `explain` gives: tables, text, a picture and a page."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl

from edgewise.drawing.figures import PICTURES, save
from edgewise.drawing.page import PAGES, Page, Picture, Section, Table
from edgewise.errors import InputError
from edgewise.insight.sketch import Sketch
from edgewise.io.write import check_output, write_table
from edgewise.tasks.report import aligned
from edgewise.wording import count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LISTED = 8
_METHOD = (
    "The effect of an edge or a column is what the prediction loses when it alone is taken away. Its "
    "importance is the mean size of that change when others are gone too. Both say what the model relies on, "
    "not what causes the outcome."
)
RIGID = "A spectral layer refuses a graph with other edges, so only its columns can be explained."
_FIGURES = ("importance", "effect", "own", "neighbours")


def check_path(path: str | os.PathLike[str]) -> None:
    """Refuse a name that `save` has no format for, before any long work."""
    if Path(path).suffix.lower() not in PICTURES + PAGES:
        try:
            check_output(path)
        except InputError as error:
            raise InputError(f"{error} A picture ends in .png, .svg or .pdf, and a page in .html.") from error


class _Result(ABC):
    columns: pl.DataFrame

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def table(self) -> pl.DataFrame:
        """The edges and then the columns as one table, in which `kind` tells them apart."""

    @abstractmethod
    def figure(self) -> "Figure": ...

    @abstractmethod
    def _findings(self) -> list[str]: ...

    @abstractmethod
    def _texts(self) -> dict[str, pl.DataFrame]:
        """The tables as text, by title."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table (.csv, .parquet, .xlsx), the picture (.png, .svg, .pdf) or both (.html)."""
        check_path(path)
        if (suffix := Path(path).suffix.lower()) in PICTURES:
            save(self.figure(), path)
        elif suffix in PAGES:
            self.page().save(path)
        else:
            write_table(self.table(), path)

    def page(self) -> Page:
        tables = [Section(title, [Table(frame)]) for title, frame in self._texts().items() if frame.height]
        return Page(self.title, self._findings(), [Section("", [Picture(self.figure(), _METHOD)]), *tables])

    def _repr_html_(self) -> str:
        return self.page()._repr_html_()

    def __str__(self) -> str:
        tables = [
            aligned([table.columns, *map(list, table.head(_LISTED).rows())])
            + f"\n  and {table.height - _LISTED:,} more" * (table.height > _LISTED)
            for table in self._texts().values()
            if table.height
        ]
        return "\n\n".join(filter(None, [self.title, *tables, "\n".join(self._findings())]))

    __repr__ = __str__


@dataclass(frozen=True, repr=False)
class Explanation(_Result):
    """Why a model made one prediction.

    Attributes:
        subject, outcome, value: Such as `node C0007`, `segment = student`, and the probability of that.
        probability: Whether `value` is one. Otherwise it is the predicted number.
        edges: Both ends' ids, `importance` and `effect`, with the most important first. The effect is what
            the number or the log odds lose without that edge, and the importance the mean size of that
            change when others are gone too.
        columns: Likewise each `column`, with the parts of its effect that are the subject's `own` and its
            `neighbours`'.
        removed, without: A number of the edges that pull most one way, and the value when they are removed.
    """

    RESERVED: ClassVar = (*_FIGURES, "kind", "column", "subject", "outcome")

    subject: str
    outcome: str
    value: float
    probability: bool
    edges: pl.DataFrame
    columns: pl.DataFrame
    removed: int
    without: float | None
    notes: list[str]
    sketch: Sketch = field(kw_only=True)

    @property
    def title(self) -> str:
        claim = f"{self.outcome}, with probability" if self.probability else f"{self.outcome} ="
        return f"{self.subject[0].upper()}{self.subject[1:]}: {claim} {self.amount(self.value)}"

    def amount(self, value: float) -> str:
        if self.probability and not 0.0005 <= value <= 0.9995:
            return "above 99.9%" if value > 0.5 else "below 0.1%"
        return (
            f"{value:.1%}" if self.probability else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        )

    @property
    def unit(self) -> str:
        """That of the importances and effects."""
        return "log odds" if self.probability else self.outcome

    def table(self) -> pl.DataFrame:
        parts = [
            self.edges.with_columns(kind=pl.lit("edge")),
            self.columns.with_columns(kind=pl.lit("column")),
        ]
        first = ["kind", *self.edges.columns[:2], "column"]
        both = pl.concat(parts, how="diagonal")
        return pl.DataFrame([both[name] for name in dict.fromkeys([*first, *both.columns])])

    def figure(self) -> "Figure":
        from edgewise.insight.picture import of_explanation

        return of_explanation(self)

    def to_dict(self) -> dict[str, Any]:
        plain = {
            name: getattr(self, name)
            for name in ("subject", "outcome", "value", "removed", "without", "notes")
        }
        return plain | {"edges": self.edges.to_dicts(), "columns": self.columns.to_dicts()}

    def _findings(self) -> list[str]:
        units = f"Figures are changes in {'the log odds of ' * self.probability}{self.outcome}."
        if self.without is None:
            none = "No edge speaks for this prediction." if self.edges.height else "No edge changes it."
            return [*[none] * (RIGID not in self.notes), *self.notes, units]
        side = "raise" if self.probability or self.edges["effect"].sum() >= 0 else "lower"
        edges = f"edge that {side}s" if self.removed == 1 else f"{self.removed} edges that {side}"
        pulls = (self.edges["effect"] > 0 if side == "raise" else self.edges["effect"] < 0).any()
        most = "most important edge" if self.removed == 1 else f"{self.removed} most important edges"
        edges = f"{edges} it most" if pulls else f"{most} of those with no effect alone"
        what = "the probability" if self.probability else self.outcome
        return [
            f"Without the {edges}, {what} would be {self.amount(self.without)}.",
            *self.notes,
            units,
        ]

    def _texts(self) -> dict[str, pl.DataFrame]:
        return {"Edges": _text(self.edges[:, :4]), "Columns": _text(self.columns)}


@dataclass(frozen=True, repr=False)
class Overview(_Result):
    """What a sample of a model's predictions rests on.

    Attributes:
        explanations: That of each.
    """

    explanations: list[Explanation]

    @property
    def title(self) -> str:
        return f"What mattered in a sample of {count(len(self.explanations), 'prediction')}"

    @property
    def edges(self) -> pl.DataFrame:
        """Those of every explanation, after its `subject`."""
        return self._stacked([each.edges for each in self.explanations])

    @property
    def columns(self) -> pl.DataFrame:  # type: ignore[override]
        """Each `column`, and its mean `importance`."""
        every = pl.concat(each.columns["column", "importance"] for each in self.explanations)
        means = every.group_by("column", maintain_order=True).agg(
            pl.sum("importance") / len(self.explanations)
        )
        return means.sort("importance", descending=True, maintain_order=True)

    def table(self) -> pl.DataFrame:
        return self._stacked([each.table() for each in self.explanations])

    def figure(self) -> "Figure":
        from edgewise.insight.picture import of_overview

        return of_overview(self)

    def to_dict(self) -> dict[str, Any]:
        return {"columns": self.columns.to_dicts(), "explanations": [e.to_dict() for e in self.explanations]}

    def _stacked(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(
            frame.select(
                pl.lit(each.subject).alias("subject"), pl.lit(each.outcome).alias("outcome"), pl.all()
            )
            for each, frame in zip(self.explanations, frames, strict=True)
            if frame.height or each is self.explanations[0]
        )

    def _findings(self) -> list[str]:
        first = self.explanations[0]
        tables = zip(*((each.edges, each.columns) for each in self.explanations), strict=True)
        edges, columns = (np.mean([each["importance"].sum() for each in frames]) for frames in tables)
        rest = f", and those of its columns to {_number(columns)}." if columns else ". No column matters."
        return [
            f"The importances of a prediction's edges add up to {_number(edges)} on average{rest}",
            f"Figures are changes in {first.unit}.",
        ]

    def _texts(self) -> dict[str, pl.DataFrame]:
        rows = [
            {
                "subject": each.subject,
                "outcome": each.outcome,
                "value": each.amount(each.value),
                "top edge": " – ".join(map(str, each.edges.row(0)[:2])) if each.edges.height else "",
                "top column": each.columns["column"][0] if each.columns.height else "",
            }
            for each in self.explanations
        ]
        return {"Columns": _text(self.columns), "Predictions": pl.DataFrame(rows)}


def _text(frame: pl.DataFrame) -> pl.DataFrame:
    def cells(column: pl.Series) -> list[str]:
        if column.name not in _FIGURES:
            return [str(cell) for cell in column]
        return [_number(cell, "+" * (column.name != "importance")) if cell else "" for cell in column]

    return pl.DataFrame([pl.Series(column.name, cells(column), pl.String) for column in frame])


def _number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.{3 if abs(value) >= 1 else 2}g}"
