"""An embedding in two dimensions, by t-SNE."""

import os
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from matplotlib import rc_context
from matplotlib.figure import Figure

from edgewise.errors import unknown
from edgewise.graph import Graph
from edgewise.io.encoding import Target, known
from edgewise.io.inspection.picture import BLUE, COLORS, GREY, check_picture, save
from edgewise.io.tables import names
from edgewise.io.tables.kinds import labels as as_text
from edgewise.wording import count

MOST_POINTS, MOST_NAMES = 3000, 80


def draw_model(model: Any, graph: Graph, path: str | os.PathLike[str], color: str | None = None) -> None:
    """Draw any model's `embed` of a graph, coloured by a column: by default its target or the data's own."""
    check_picture(path)
    table = graph.table("graph" if model.task == "graph" else "node")
    own = getattr(model, "target", None) or graph.target
    wanted = color or (own if isinstance(own, str) else next(iter(own), ""))
    if (name := names.find(wanted, table.columns) if wanted else None) is None and color:
        raise unknown("column", color, table.columns)
    draw(model.embed(graph), path, table[name] if name else None, graph.name)


def draw(
    embedding: pl.DataFrame,
    path: str | os.PathLike[str],
    labels: pl.Series | None = None,
    name: str = "graph",
) -> None:
    """Draw an embedding, coloured by a label for each row, to a .png, .svg or .pdf file."""
    save(chart(embedding, labels, name), path)


def chart(embedding: pl.DataFrame, labels: pl.Series | None, name: str, most: int = MOST_POINTS) -> Figure:
    """The figure of at most so many of the rows, whose first column names them."""
    rows = embedding.select(cs.matches(r"^embedding_\d+$")).to_numpy()
    placed = np.flatnonzero(np.isfinite(rows).all(1))
    shown = np.random.default_rng(0).permutation(placed)[:most]
    x, y = flattened(rows[shown]).T
    with rc_context({"text.parse_math": False}):
        figure = Figure((9, 7), layout="constrained")
        axes: Any = figure.subplots()
        style = {"s": np.clip(20_000 / max(len(shown), 1), 8, 60), "linewidths": 0, "alpha": 0.85}
        if labels is None or not known(labels)[shown].any():
            axes.scatter(x, y, color=BLUE, **style)
        else:
            _coloured(axes, x, y, labels.gather(shown), style)
        if len(shown) <= MOST_NAMES:
            for text, *place in zip(embedding.to_series().gather(shown), x, y, strict=True):
                axes.annotate(str(text)[:20], place, (5, 3), textcoords="offset points", size=7, color="0.3")
        some = f"{len(shown):,} of " * (len(shown) < len(rows))
        axes.set_title(
            f"{name[:50]}: {some}{len(rows):,} rows of {count(rows.shape[1], 'number')}, by t-SNE", loc="left"
        )
        axes.set_aspect("equal", "datalim")
        axes.set_axis_off()
    return figure


def flattened(rows: np.ndarray) -> np.ndarray:
    """A point in the plane for each row, near the points of the rows with the most similar directions."""
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import normalize

    rows = np.pad(normalize(rows) if rows.shape[1] > 2 and len(rows) else rows, ((0, 0), (0, 1)))
    if len(rows) < 5 or rows.shape[1] <= 3 or not np.ptp(rows, axis=0).any():
        return rows[:, :2]
    return TSNE(perplexity=min(30, len(rows) / 4), max_iter=500, angle=0.7, random_state=0).fit_transform(
        rows
    )


def _coloured(axes: Any, x: np.ndarray, y: np.ndarray, labels: pl.Series, style: dict[str, Any]) -> None:
    if Target.kind_of(labels) == "number":
        filled, values = known(labels), labels.cast(pl.Float64).to_numpy()
        low, high = np.quantile(values[filled], [0.02, 0.98])
        axes.scatter(x[~filled], y[~filled], color=GREY, **style)
        points = axes.scatter(x[filled], y[filled], c=values[filled], vmin=low, vmax=high, **style)
        axes.figure.colorbar(points, label=labels.name[:60], shrink=0.6)
        return
    texts = as_text(labels.list.first() if labels.dtype == pl.List else labels).alias("label")
    counts = texts.drop_nulls().value_counts().sort("count", "label", descending=[True, False])
    common = counts["label"].head(len(COLORS)).to_list()
    colors = dict(zip(common, COLORS, strict=False))
    named = texts.is_in(common).fill_null(False).to_numpy()
    axes.scatter(x[~named], y[~named], color=GREY, **style)
    axes.scatter(x[named], y[named], color=[colors[text] for text in texts.filter(named)], **style)
    keys = [(text[:24], color) for text, color in colors.items()] + [("other or blank", GREY)] * (
        not named.all()
    )
    handles = [axes.scatter([], [], 40, color=color) for _, color in keys]
    legend(
        axes.figure, handles, [text for text, _ in keys], loc="outside right upper", title=labels.name[:24]
    )


def legend(owner: Any, handles: list[Any], keys: list[str], **options: Any) -> None:
    """A legend of a figure or its axes that keeps a key which starts with `_`, as Matplotlib would not."""
    texts = owner.legend(handles, "x" * len(keys), frameon=False, **options).get_texts()
    for text, key in zip(texts, keys, strict=True):
        text.set_text(key)
