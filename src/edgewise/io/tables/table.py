"""`Table`: cells under their names, with what is needed to point at one in a message."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from edgewise.errors import InputError, unknown
from edgewise.graph.parts import spans
from edgewise.io.tables import names, spilling
from edgewise.io.tables.values import Typist
from edgewise.settings import ReadOptions
from edgewise.wording import count

MAX_COLUMNS = 50_000


@dataclass
class Findings:
    """What the reader guessed: as sentences for the user, and as options that repeat the guesses."""

    notes: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)

    def chose(self, role: str, column: str) -> None:
        """Each table adds its column to those that already have the role."""
        earlier = [name for name in self.options.get(role, "none").split(",") if name not in ("none", column)]
        self.options[role] = ",".join([*earlier, column])


@dataclass(frozen=True)
class Table:
    """The cells of a file are text until `typed` is called. Those of a frame keep their types.

    Attributes:
        rows: The number of each row in its file.
        textual: Whether every cell was text to begin with.
        marks: The decimal marks that the kind of file leaves open.
    """

    cells: pl.DataFrame
    title: str
    rows: pl.Series
    options: ReadOptions
    findings: Findings
    textual: bool = True
    headed: bool = True
    marks: str = "."

    @property
    def names(self) -> list[str]:
        return self.cells.columns

    def place(self, position: int) -> str:
        return f"{self.title}, row {self.rows[int(position)]}"

    def note(self, sentence: str) -> None:
        self.findings.notes.append(f"{self.title}: {sentence}")

    def where(self, keep: pl.Series) -> Self:
        if keep.all():
            return self
        rows = spilling.filtered(self.rows.to_frame(), keep).to_series()
        return replace(self, cells=spilling.filtered(self.cells, keep), rows=rows)

    def unheaded(self) -> Self:
        """With the names as the first row, for when they turn out to be data."""
        first = [None if names.is_unnamed(name) else name for name in self.names]
        cells = pl.concat([pl.DataFrame([first], self.cells.schema, orient="row"), self.cells])
        cells.columns = names.distinct([""] * cells.width)
        self.note("its first row is a node, so there is no header.")
        return replace(self, cells=cells, rows=pl.concat([self.rows[:1] - 1, self.rows]), headed=False)

    def find(self, wanted: str) -> str | None:
        """The column with this name or position, or with one of these names separated by commas."""
        return next(iter(self.find_all(wanted)), None)

    def find_all(self, wanted: str) -> list[str]:
        if wanted in self._present:
            return [wanted]
        found = [names.find(name, self._present) for name in dict.fromkeys([wanted, *wanted.split(",")])]
        if not any(found) and re.fullmatch(r"[1-9][0-9]{0,5}", wanted):
            return self.names[int(wanted) - 1 : int(wanted)]
        return [name for name in found if name]

    @cached_property
    def _present(self) -> set[str]:
        return set(self.names)

    def given(self, role: str, *, required: bool = True) -> str | None:
        """The column that the options name for a role."""
        wanted = getattr(self.options, role)
        if wanted in (None, "none"):
            return None
        found = self.find(wanted)
        if found is None and required and not self.options.skip_absent:
            raise self.lacks(wanted)
        return found

    def lacks(self, name: str) -> InputError:
        return InputError(f"{self.title}: {unknown('column', name, self.names)}")

    def typed(self, leaving: Collection[str] = (), kinds: dict[str, str] | None = None) -> pl.DataFrame:
        """The other columns, each as the kind that was asked for or that it seems to be."""
        asked = {self.find(name) or "": kind for name, kind in self.options.kinds().items()}
        asked |= kinds or {}
        ignored = {self.find(name) for name in self.options.ignore} - set(asked)
        wanted = [column for column in self.cells if column.name not in leaving]
        typist = Typist(pl.DataFrame(wanted), self.options, self.place, self.marks)

        def each_typed() -> Iterator[pl.Series]:
            for some in (wanted[span] for span in spans(len(wanted), self.cells.height // 4)):
                ready = typist.plain_columns(
                    [c.name for c in some if asked.get(c.name, "number") == "number"]
                )
                for c in some:
                    if c.name in ready:
                        yield ready[c.name]
                    else:
                        yield typist.lenient(c) if c.name in ignored else typist.typed(c, asked.get(c.name))

        columns = spilling.beside(each_typed())
        for sentence in typist.notes:
            self.note(sentence)
        if typist.found.get("decimal") == ",":
            self.note("numbers have a decimal comma.")
        if order := typist.found.get("date_order"):
            self.findings.options.setdefault("date_order", order)
            self.note(f"dates are in {order} order.")
        for column in columns:
            if column.dtype.is_float() and len(infinite := column.is_infinite().arg_true()):
                self.note(
                    f"{column.name!r} is infinite in {count(len(infinite), 'row')}, first in row "
                    f"{self.rows[infinite[0]]}. Infinities count as blanks."
                )
        return columns


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"It has {width:,} columns; the limit is {MAX_COLUMNS:,}. Give wide features as a matrix (.npy, "
            ".npz)."
        )
