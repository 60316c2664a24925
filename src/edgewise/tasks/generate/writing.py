"""Samples as tables that `read` takes back."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.files import replacing
from edgewise.graph import Graph
from edgewise.io.tables import names
from edgewise.io.write import check_output, write_table
from edgewise.tasks.learned import node_ids


def sample_files(path: str | os.PathLike[str], molecules: bool) -> list[Path]:
    """The file of the molecules, or those of the edges and the nodes. Refuses any that cannot be written."""
    path = Path(path)
    if molecules and path.suffix.lower() == ".smi":
        return [path]
    if molecules:
        files = [path]
    elif path.is_dir() or not path.suffix:
        files = [path / "edges.csv", path / "nodes.csv"]
        if taken := next((file for file in files if file.exists()), None):  # as people name their own data
            raise InputError(f"{taken} exists. Remove it, or choose another folder.")
    else:
        ending = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
        files = [path, path.with_name(f"{path.name.removesuffix(ending)}_nodes{ending}")]
    for file in files:
        check_output(file)
    return files


def write_samples(samples: Graph, path: str | os.PathLike[str]) -> list[Path]:
    """Write what `GraphGenerator.sample` gave, and return the files.

    Molecules go to one table or .smi file. Other graphs go to `edges.csv` and `nodes.csv` in a folder or,
    given a name such as `new.parquet`, to that and `new_nodes.parquet`.
    """
    if samples.offsets is None:
        raise InputError("write_samples takes a collection of graphs, as GraphGenerator.sample gives it.")
    molecules = "smiles" in samples.reading
    files = sample_files(path, molecules)
    if files[0].suffix.lower() == ".smi":
        with replacing(path) as scratch:
            samples.table("graph").select("smiles").write_csv(scratch, include_header=False)
        return files
    for table, file in zip([samples.table("graph")] if molecules else _tables(samples), files, strict=True):
        write_table(table, file)
    return files


def _tables(samples: Graph) -> list[pl.DataFrame]:
    assert samples.offsets is not None
    rows, ids = samples.rows, node_ids(samples).alias("id")
    owner = pl.Series("graph_id", np.repeat(np.arange(samples.n_graphs), np.diff(samples.offsets)))
    edges = [owner.gather(rows.src), ids.gather(rows.src).alias("src"), ids.gather(rows.dst).alias("dst")]
    own = samples.table("edge").get_columns()
    if samples.directed:  # Gephi's way to say so takes the name `type`
        own = [each.alias("edge_type") if names.find("type", [each.name]) else each for each in own]
        own.append(pl.repeat("Directed", len(rows), dtype=pl.String, eager=True).alias("type"))
    return [_framed([*edges, *own]), _framed([owner, ids, *samples.table("node")])]


def _framed(columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(names.distinct(each.name for each in columns), columns, strict=True)))
