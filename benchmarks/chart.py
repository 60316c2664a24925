"""Every gain on one log axis, with the least margin on top."""

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from edgewise.drawing.style import BLUE, RED

MET, MISSED, INK, FAINT = BLUE, RED, "#222222", "#8a8a8a"
TICKS = 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128
LEAST = TICKS[0]  # a lower gain is drawn there, as an arrow


def mark(marker, color, filled=True, size=5.5):
    face = color if filled else "none"
    return {"marker": marker, "color": color, "markerfacecolor": face, "markersize": size, "linestyle": ""}


def draw(lines, path):
    """`lines` has the rows for each label. The last is out of order, and is ruled off."""
    figure = Figure((8.5, 1.3 + 0.17 * len(lines)), layout="constrained")
    axes = figure.subplots()
    for y, line in enumerate(lines.values()):
        axes.plot(min(row.target or 1 for row in line), y, **mark("|", INK, size=10), markeredgewidth=1.8)
        for row in line:
            style = mark(
                "o" if row.gain >= LEAST else "<", MISSED if row.margin < 1 else MET, row.threads > 1
            )
            axes.plot(max(row.gain, LEAST), y, **style, zorder=3)
            if row.kept and row.threads > 1:
                axes.plot(row.kept, y, **mark("x", FAINT, size=4.5))

    gains = [max(row.gain, LEAST) for line in lines.values() for row in line]
    low, high = min(0.6, 0.85 * min(gains)), 1.2 * max(gains)
    axes.axvspan(low, 1, color=MISSED, alpha=0.08, linewidth=0)
    axes.text(0.97, len(lines) - 2, "slower", ha="right", va="center", color=MISSED, fontsize=9)
    axes.axhline(len(lines) - 1.5, color=FAINT, linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}×" for tick in TICKS])
    axes.set_yticks(range(len(lines)), lines)
    axes.set(xlim=(low, high), ylim=(len(lines) - 0.3, -0.7), xlabel="Times faster than the fastest peer")
    axes.minorticks_off()
    axes.tick_params(length=0, labelsize=8.5, labeltop=True)
    axes.grid(color="#e8e8e8", linewidth=0.6)
    axes.spines[:].set_visible(False)
    legend = {
        "2 threads": mark("o", MET),
        "1 thread": mark("o", MET, filled=False),
        "missed": mark("o", MISSED),
        f"below {LEAST:g}×": mark("<", MISSED),
        "target": mark("|", INK, size=10),
        "against DGL with pages kept": mark("x", FAINT),
    }
    handles = [Line2D([], [], **style) for style in legend.values()]
    spacing = {"ncols": len(legend), "columnspacing": 1.2, "handletextpad": 0.2}
    figure.legend(handles, legend, loc="outside upper center", frameon=False, fontsize=9, **spacing)
    figure.savefig(path, dpi=110)
