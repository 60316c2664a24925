"""Making a figure and saving it. There is no pyplot here, so no global state changes."""

import io
import os
import unicodedata
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgewise.drawing.style import GREY, short
from edgewise.errors import InputError
from edgewise.files import replacing

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

PICTURES = (".png", ".svg", ".pdf", ".jpg")
_DPI = 130
_STYLE: Any = {
    "text.parse_math": False,  # a `$` in a user's text starts no formula
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "legend.frameon": False,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
}
# For Chinese, Japanese and Korean, which Matplotlib's own font lacks. Each system comes with some of these.
_CJK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Micro Hei", "Droid Sans Fallback"),
    *("Arial Unicode MS", "Hiragino Sans", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
)


@contextmanager
def canvas(width: float, height: float) -> Iterator["Figure"]:
    """A figure of so many inches. What is drawn within the block gets the common style."""
    from matplotlib import font_manager, rc_context
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    with rc_context(_STYLE):
        yield (figure := Figure((width, height), layout="constrained"))
        installed = set(font_manager.get_font_names())
        for text in figure.findobj(Text):
            if any(unicodedata.east_asian_width(letter) in ("W", "F") for letter in text.get_text()):
                text.set_fontfamily([*text.get_fontfamily(), *filter(installed.__contains__, _CJK_FONTS)])


def check_picture(path: str | os.PathLike[str]) -> None:
    """Refuse a name that `save` has no format for, before any long work."""
    if Path(path).suffix.lower() not in PICTURES:
        raise InputError(f"Cannot tell which format {path} should have. End its name in .png, .svg or .pdf.")


def save(figure: "Figure", path: str | os.PathLike[str]) -> None:
    check_picture(path)
    with replacing(path) as scratch, rendering():
        figure.savefig(scratch, dpi=_DPI)


def png(figure: "Figure") -> bytes:
    with rendering():
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=_DPI)
    return buffer.getvalue()


@contextmanager
def rendering() -> Iterator[None]:
    """A letter that no font has is drawn as a box, which needs no warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def heading(figure: Any, text: str) -> None:
    """Of a figure, or of a part of one."""
    figure.suptitle(short(text, 100), x=0.01, ha="left", weight="bold")


def color_key(owner: Any, colors: Mapping[str, str], length: int = 24, **options: Any) -> None:
    """A legend of a figure or its axes, with a dot for each name."""
    from matplotlib.lines import Line2D

    dots = [Line2D([], [], ls="", marker="o", ms=8, mfc=each, mec=GREY, mew=0.5) for each in colors.values()]
    owner.legend(dots, [short(name, length) for name in colors], **{"handletextpad": 0.1} | options)


def name_rows(axes: Any, names: Sequence[str], room: int = 0) -> None:
    """Label a chart of horizontal bars from the top, with room for at least so many."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(max(len(names), room, 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def in_whole_numbers(*every: Any) -> None:
    for axis in every:
        axis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def in_percent(*every: Any) -> None:
    """For axes of shares."""
    for axis in every:
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6) + 0:.4g}%")


def lines(axes: Any, ends: "np.ndarray", **style: Any) -> Any:
    """A straight line for each pair of points, which are lines × 2 × 2."""
    from matplotlib.collections import LineCollection

    return axes.add_collection(LineCollection(list(ends), **style))
