"""Some samples, above the distributions of their traits beside the training graphs'."""

import os
from typing import Any

import numpy as np
import polars as pl
from matplotlib.lines import Line2D

from edgewise.drawing.figures import canvas, heading, in_whole_numbers, lines, save
from edgewise.drawing.layout import layout
from edgewise.drawing.style import BLUE, COLORS, GREY, ORANGE, palette, short
from edgewise.graph import Graph, select
from edgewise.tasks.generate import mmd
from edgewise.tasks.generate.domain import Traits
from edgewise.tasks.generate.plain import RANDOM
from edgewise.tasks.generate.report import title
from edgewise.tasks.generate.typed import Array, TypedGraphs
from edgewise.wording import count

ROWS, COLUMNS = 2, 4
_ELEMENTS = {"N": "#2050d0", "O": "#d02020", "S": "#b08000", "P": "#d06000"}
_LABELS = {"clustering": "clustering coefficient", "spectral": "eigenvalue of the normalised Laplacian"}


def draw(
    samples: Graph, some: TypedGraphs, traits: Traits, training: Traits, path: str | os.PathLike[str]
) -> None:
    molecules, shown = "smiles" in samples.reading, min(ROWS * COLUMNS, samples.n_graphs)
    series = {"training": training, "samples": traits}
    if not molecules:
        series[RANDOM] = mmd.structure(mmd.erdos_renyi(some.outlines, np.random.default_rng(0)))
    with canvas(12, 9 if molecules else 8) as figure:
        above, below = np.asarray(figure.subfigures(2, height_ratios=[5, 4 if molecules else 2.8]))
        heading(above, f"The first {shown} of {count(samples.n_graphs, 'sample')}")
        cells = above.subplots(ROWS, COLUMNS).ravel()
        for axes in cells:
            axes.set_aspect("equal", "datalim")
            axes.set_axis_off()
        if molecules:
            for axes, smiles in zip(cells, samples.table("graph")["smiles"], strict=False):
                _molecule(axes, smiles)
        else:
            _graphs(above, cells, select(samples, range(shown)))
        panels = np.ravel(below.subplots(2, 4) if molecules else below.subplots(1, 3))
        for axes, name in zip(panels, training, strict=True):
            _histograms(axes, name, {whose: each[name] for whose, each in series.items()})
        below.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    save(figure, path)


def _graphs(figure: Any, cells: Array, graphs: Graph) -> None:
    assert graphs.offsets is not None
    rows, keys = graphs.rows, list[Line2D]()
    of_node = _colors(graphs.table("node"), graphs.n_nodes, BLUE, {"marker": "o", "ls": ""}, keys)
    of_edge = _colors(graphs.table("edge"), len(rows), "0.6", {}, keys)
    for axes, start, stop in zip(cells, graphs.offsets, graphs.offsets[1:], strict=False):
        own = np.flatnonzero((start <= rows.src) & (rows.src < stop))
        ends = np.column_stack([rows.src[own], rows.dst[own]]) - start
        at, colors = layout(int(stop - start), ends), [of_edge[k] for k in own]
        lines(axes, at[ends], color=colors, lw=np.clip(80 / max(len(own), 1), 0.15, 1.4))
        if graphs.directed and len(own):
            way = at[ends[:, 1]] - at[ends[:, 0]]
            axes.quiver(
                *at[ends[:, 0]].T, *(0.7 * way).T, color=colors, angles="xy", scale_units="xy", scale=1
            )
        size = np.clip(1000 / len(at), 6, 50)
        axes.scatter(*at.T, size, color=of_node[start:stop], edgecolor="white", lw=0.4, zorder=3)
    if keys:
        figure.legend(handles=keys, loc="outside right center", fontsize=8)


def _colors(table: pl.DataFrame, n: int, plain: str, style: dict[str, Any], keys: list[Line2D]) -> list[Any]:
    """A colour for each row, by its type. Adds the commonest types to `keys`."""
    if not table.width:
        return [plain] * n
    texts = table.select(pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator=", ")).to_series()
    colors = palette(texts, COLORS if style else ["0.6", "0.1", *COLORS[4::-1]])
    name = short(", ".join(table.columns), 16)
    keys += [
        Line2D([], [], color=c, label=f"{name}: {short(text, 16)}", **style) for text, c in colors.items()
    ]
    return [colors.get(text, GREY) for text in texts]


def _molecule(axes: Any, smiles: str) -> None:
    from rdkit.Chem import Kekulize, MolFromSmiles, rdDepictor

    Kekulize(molecule := MolFromSmiles(smiles))
    rdDepictor.Compute2DCoords(molecule)
    at, strokes = molecule.GetConformer().GetPositions()[:, :2], []
    for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())):
        ends, order = at[[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]], int(bond.GetBondTypeAsDouble())
        across = (ends[1] - ends[0])[::-1] * [0.17, -0.17]
        strokes += [ends + (k - (order - 1) / 2) * across for k in range(order)]
    lines(axes, np.array(strokes), color="0.2", lw=1.1)
    reach = np.maximum(np.ptp(at, axis=0) / 2 + 1, [7, 5])
    axes.update_datalim((at.min(0) + at.max(0)) / 2 + np.outer([-1, 1], reach))
    axes.autoscale_view()
    for k, atom in enumerate(map(molecule.GetAtomWithIdx, range(len(at)))):
        symbol, charge, hydrogens = atom.GetSymbol(), atom.GetFormalCharge(), atom.GetTotalNumHs()
        if symbol != "C" or charge or not atom.GetDegree():
            text = symbol + "H" * (hydrogens > 0) + "₂₃₄₅₆"[hydrogens - 2 : hydrogens - 1] * (hydrogens > 1)
            text += "⁺" * charge + "⁻" * -charge
            box = {"fc": "white", "ec": "none", "pad": 0.4}
            size = np.clip(75 / reach.max(), 4, 9)
            axes.text(
                *at[k],
                text,
                color=_ELEMENTS.get(symbol, "#208040"),
                size=size,
                ha="center",
                va="center",
                bbox=box,
            )


def _histograms(axes: Any, name: str, series: dict[str, Array]) -> None:
    """The most extreme values are counted in the outer bins."""
    every = np.concatenate(list(series.values()))
    low, high = np.quantile(every, [0.005, 0.995], method="nearest")
    if (every % 1 == 0).all():
        step = 1 + (high - low) // 40
        bins = np.arange(low - 0.5, high + step, step)
        in_whole_numbers(axes.xaxis)
    else:
        bins = np.histogram_bin_edges(every, 24, (low, high))
    styles = [
        {"fill": True, "color": "0.8"},
        {"color": BLUE, "lw": 2},
        {"color": ORANGE, "lw": 1.5, "ls": "--"},
    ]
    for (whose, values), style in zip(series.items(), styles, strict=False):
        axes.stairs(
            np.histogram(values.clip(low, high), bins)[0] / max(len(values), 1), bins, label=whose, **style
        )
    axes.set(xlabel=_LABELS.get(name, title(name)), yticks=[])
    axes.spines["left"].set_visible(False)
