"""Cell graphs from nuclei centroids, built as Histocartography (Jaume et al., 2021) builds them.

Each nucleus is joined to its 5 nearest, unless they are more than 50 pixels away. The data is
CRCHistoPhenotypes (Sirinukunwattana et al., 2016): a folder of MATLAB files for each of 100 images.

    python examples/cell_graphs.py CRCHistoPhenotypes cells.png
"""

import argparse
from pathlib import Path

import polars as pl
from scipy.io import loadmat

import edgewise as ew

CELL_TYPES = ("epithelial", "fibroblast", "inflammatory", "others")


def nuclei(folder, kinds=CELL_TYPES):
    """A row for each nucleus. The kind `detection` has all of them, without their types."""
    return pl.concat(
        pl.DataFrame(
            loadmat(file)["detection"].reshape(-1, 2).astype(float), ["x", "y"], orient="row"
        ).with_columns(image=pl.lit(file.stem.partition("_")[0]), cell_type=pl.lit(kind))
        for kind in kinds
        for file in sorted(Path(folder).rglob(f"*_{kind}.mat"))
    )


def cell_graphs(table):
    """A graph for each image."""
    return ew.read(table, points="x,y", graph_id="image", neighbors=5, radius=50)


def draw(graph, path):
    """One cell graph, with each nucleus where it lies in the image."""
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure

    figure = Figure((7, 7.4), layout="constrained")
    axes, at = figure.add_subplot(aspect="equal"), graph.columns.select("x", "y").to_numpy()
    axes.add_collection(
        LineCollection(list(zip(at[graph.rows.src], at[graph.rows.dst], strict=True)), color="#bbb")
    )
    for kind in CELL_TYPES:
        axes.scatter(*at[(graph.columns["cell_type"] == kind).to_numpy()].T, 22, label=kind, zorder=2)
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=len(CELL_TYPES), frameon=False)
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    from edgewise.graph import select

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("picture", type=Path, nargs="?")
    arguments = parser.parse_args()
    if not any(arguments.folder.rglob("*.mat")):
        parser.error(f"{arguments.folder} holds no .mat files.")
    graphs = cell_graphs(nuclei(arguments.folder))
    print(ew.io.inspect(graphs, target="cell_type"))
    if arguments.picture:
        draw(select(graphs, 1), arguments.picture)
