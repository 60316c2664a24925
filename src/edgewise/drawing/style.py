"""The colours of all pictures, and the user's names as they fit into one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Okabe and Ito's, which colour-blind readers can tell apart, and two more. Grey is kept for "the rest".
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#7d55b5", "#8c6d31")
BLUE, ORANGE, RED = COLORS[0], COLORS[1], COLORS[4]
GREY, PALE = "#a9afba", "#d9dde4"


def short(text: object, length: int = 24) -> str:
    """One line, cut in the middle: ids often differ only at their ends."""
    line = " ".join(str(text).split())
    return line if len(line) <= length else f"{line[: length // 2]}…{line[-((length - 1) // 2) :]}"


def by_frequency(texts: "pl.Series") -> list[str]:
    """The distinct texts, the commonest first and ties by their spelling."""
    counts = texts.drop_nulls().alias("text").value_counts()
    return counts.sort("count", "text", descending=[True, False])["text"].to_list()


def palette(texts: "pl.Series", colors: Sequence[str] = COLORS) -> dict[str, str]:
    """A colour for each of the commonest texts."""
    return dict(zip(by_frequency(texts), colors, strict=False))
