"""Answers about one node, or about one graph and its edits."""

from typing import Any

from edgewise.errors import InputError
from edgewise.playground import questions, sketches
from edgewise.playground.dataset import Dataset
from edgewise.playground.explanation import explained
from edgewise.playground.neighbourhood import neighbourhood
from edgewise.playground.runs import Run, prediction
from edgewise.playground.workbench import Workbench


def node(bench: Workbench, asked: questions.Node) -> dict[str, Any]:
    """With a run, on the edges that it was trained on."""
    dataset, run = _subject(bench, asked, "node")
    if run is None:
        return neighbourhood(dataset, dataset.perturbed(asked.percent, asked.seed), asked.row)
    weights, answer = None, run.answer(asked.row)
    if asked.view == "explanation" and answer:
        weights, reasons = bench.alone(lambda: explained(run, asked.row))
        answer |= reasons
    elif asked.view == "attention" and run.attention:
        weights = sum(run.attention[1:], run.attention[0]) / len(run.attention)
    return neighbourhood(dataset, run.graph, asked.row, weights) | answer


def original(bench: Workbench, asked: questions.Original) -> dict[str, Any]:
    dataset = bench.dataset(asked.source, asked.target)
    row = dataset.checked(asked.row, "graph")
    if (smiles := _smiles(dataset, asked)) is None:
        sketch = sketches.sketch_of(dataset.graph, row)
    else:
        from edgewise.playground import molecules

        sketch = molecules.sketch_of(smiles)
    return sketch | dataset.rows([row]) | {"cells": dataset.cells(row)}


def edited(bench: Workbench, asked: questions.Edited) -> dict[str, Any]:
    dataset, run = _subject(bench, asked, "graph")
    sketch = sketches.Sketch(asked.nodes, asked.edges)
    if (smiles := _smiles(dataset, asked)) is None:
        graph = sketches.graph_of(dataset.graph, asked.row, sketch)
    else:
        from edgewise.playground import molecules

        graph = molecules.graph_of(dataset.graph, asked.row, smiles := molecules.edited(smiles, sketch))
    answer = prediction(dataset, bench.alone(lambda: run.model.predict(graph))[:, 1:]) if run else {}
    return answer | {"smiles": smiles}


def _subject(
    bench: Workbench, asked: questions.Node | questions.Edited, task: str
) -> tuple[Dataset, Run | None]:
    run = None if asked.run is None else bench.run(asked.run, done=True)
    if run and (run.name != asked.source or asked.target not in (None, run.dataset.target)):
        raise InputError(f"Run {run.number} learned from other data.")
    dataset = run.dataset if run else bench.dataset(asked.source, asked.target)
    dataset.checked(asked.row, task)
    return dataset, run


def _smiles(dataset: Dataset, asked: questions.Original) -> str | None:
    if (column := dataset.graph.reading.get("smiles")) is None:
        return None
    return dataset.table[column][asked.row] or "" if asked.smiles is None else asked.smiles
