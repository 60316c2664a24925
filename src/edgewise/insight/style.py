"""What the pictures of explanations and reports share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from edgewise.studies.figures import COLORS

BLUE, RED, GREY, PALE = COLORS[0], COLORS[4], "#9aa1ad", "#d9dde4"
_STYLE: Any = {
    "text.parse_math": False,  # a `$` in a user's text starts no formula
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.axisbelow": True,
    "legend.frameon": False,
}


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    with rc_context(_STYLE):
        yield Figure((width, height), layout="constrained")


def short(text: object, length: int = 24) -> str:
    """One line, cut in the middle: ids often differ only at their ends."""
    line = " ".join(str(text).split())
    return line if len(line) <= length else f"{line[: length // 2]}…{line[-((length - 1) // 2) :]}"


def name_rows(axes: Any, names: list[str], room: int = 0) -> None:
    """Label a chart of horizontal bars from the top, with room for at least so many."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(max(len(names), room, 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
