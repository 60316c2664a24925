"""`write_report`: a fitted model's scores, curves, errors and map as one page."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgewise.drawing.page import PAGES, Block, Code, Page, Picture, Section, Table
from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.insight import charts, held_out, maps
from edgewise.io.encoding import Target
from edgewise.io.tables.kinds import labels
from edgewise.settings import Settings
from edgewise.tasks import circumstances, metrics
from edgewise.tasks.report import Report, amount, is_share, shown

_HELD_OUT = {"link": held_out.of_links} | dict.fromkeys(("node", "edge", "graph"), held_out.of_rows)
_MOST_CLUSTERS = 100
_OWN_SCALES = ("generate", "solve")  # tasks whose reports alone know their scores' units and directions
_REFITTED = "The kept model was trained again on every row, so none is held out to check its calibration on."


def check_report(path: str | os.PathLike[str]) -> None:
    """Refuse a name that no browser would open, before any long work."""
    if Path(path).suffix.lower() not in PAGES:
        raise InputError(f"A report is a web page, so {path} must end in .html. A browser prints it to PDF.")


def write_report(model: Any, graph: Any, path: str | os.PathLike[str]) -> None:
    """Write a page about a fitted model that needs no network and runs no script.

    Args:
        graph: The data that it was fitted on, or newer data of that kind. Calibration is checked on the
            labelled rows of it that the model never learned from. A forecaster, simulator, generator or
            solver reads none.
    """
    check_report(path)
    report_page(model, graph).save(path)


def report_page(model: Any, graph: Any) -> Page:
    """The page that `write_report` writes, which a notebook shows."""
    report = model.report
    sections = [*_scores(report), *_learning(model), *_parts(report)]
    with circumstances.logged(model.settings):  # which bounds the memory of predictions
        sections += _on_data(model, graph)
    if report.settings:
        toml = Code(Settings().replace(**report.settings).to_toml())
        how = "With your own layer" if model.layer else "Given to --config as a file"
        sections.append(Section("Settings", [f"{how}, these repeat the model.", toml]))
    title, *lines = (report.about or f"A {report.task} model").splitlines()
    findings = [line for line in (report.verdict, *report.notes) if line]
    return Page(title, findings, sections, "; ".join(lines), _facts(report))


def _on_data(model: Any, graph: Any) -> list[Section]:
    if model.task in _HELD_OUT:
        graph = model.read(graph)
        return [*_checks(model, graph), *maps.map_of(model, graph)]
    if model.task == "cluster":
        return _clusters(model, model.read(graph))
    return maps.map_of(model, model.read(graph)) if model.task == "embed" else []


def _facts(report: Report) -> dict[str, str]:
    metric, facts = report.metric, {"model": report.model}
    if metric in report.test and report.task not in _OWN_SCALES:
        margin = "" if report.uncertainty is None else f" ± {amount(metric, report.uncertainty)}"
        name = "test " * (report.task != "cluster") + metrics.title(metric)
        facts[name] = shown(metric, report.test[metric]) + margin
        if rivals := {name: each[metric] for name, each in report.baselines.items() if metric in each}:
            best = max(rivals, key=lambda name: metrics.gain(metric, rivals[name]))
            facts[f"best baseline: {best}"] = shown(metric, rivals[best])
    return facts | {"time to fit": f"{report.seconds:,.1f} s"}


def _scores(report: Report) -> Iterator[Section]:
    if not (report.test or report.validation):
        return
    tables = report.tables()
    tables[0][0][0] = "all nodes" if report.task == "cluster" else tables[0][0][0] or "test"
    first, *others = (pl.DataFrame(rows, header, orient="row") for header, *rows in tables)
    blocks: list[Block] = [Table(first, marked=[0])]
    if report.task in _OWN_SCALES:
        blocks += others
    elif report.metric in report.test and report.baselines:
        caption = "The line is a 95% interval." * (report.uncertainty is not None)
        blocks.insert(0, Picture(charts.scores(report), caption))
    yield Section("Scores", blocks)


def _learning(model: Any) -> Iterator[Section]:
    report = model.report
    if not np.isfinite(history := np.array(report.history, float).reshape(-1, 3))[:, :2].any():
        return
    metric = report.metric if model.task in (*_HELD_OUT, "forecast", "simulate") else None
    if model.task == "link" and metric != "roc_auc":
        metric = "average_precision"  # a recommender's epochs are judged on pairs
    caption = "The first run." * (len(report.runs) > 1)
    caption += " The network with the most weight in the blend." * (report.model == "auto" and bool(metric))
    caption += " Validation has several non-links for each link." * (model.task == "link")
    title, share = metric and metrics.title(metric), bool(metric and is_share(metric))
    if model.task == "solve":  # its validation loss is the size of an answer, negated where more is better
        title, history[:, 2], history[:, 1] = "size", np.abs(history[:, 1]), np.nan
    elif metric:
        history[:, 2] *= metrics.gain(metric, 1)
    yield Section("Training", [Picture(charts.learning(history, title, share), caption.strip())])


def _parts(report: Report) -> Iterator[Section]:
    """The scores of each class, or of each target."""
    if report.per_class:
        rows = []
        for name, each in report.per_class.items():
            recall, precision = each["recall"], each["precision"]
            f1 = 2 * recall * precision / (recall + precision or 1)
            rows.append([name, f"{each['rows']:,}", *(f"{share:.1%}" for share in (recall, precision, f1))])
        table = pl.DataFrame(rows, ["class", "test rows", "recall", "precision", "F1"], orient="row")
        yield Section("Each class", [table])
    if report.per_target and report.task not in _OWN_SCALES:
        names = dict.fromkeys(name for each in report.per_target.values() for name in each)
        columns = {
            metrics.title(m): [shown(m, each.get(m)) for each in report.per_target.values()] for m in names
        }
        yield Section("Each target", [pl.DataFrame({"target": list(report.per_target)} | columns)])


def _checks(model: Any, graph: Graph) -> list[Section]:
    try:
        return _HELD_OUT[model.task](model, graph)
    except InputError as error:  # no row is held out, which leaves the rest of the page true
        return [Section("Calibration", [_REFITTED if model.settings.refit else str(error)])]


def _clusters(model: Any, graph: Graph) -> list[Section]:
    clusters = model.predict(graph)["prediction"]
    codes = clusters.fill_null(-1).to_numpy()
    counts = np.bincount(codes[codes >= 0])
    caption = f"The first {_MOST_CLUSTERS} of {len(counts):,} clusters." * (len(counts) > _MOST_CLUSTERS)
    blocks: list[Block] = [Picture(charts.sizes(counts[:_MOST_CLUSTERS]), caption)]
    truth = model.labels(graph, required=False)
    if truth is not None and truth.is_not_null().any() and Target.kind_of(truth) == "classes":
        known = labels(truth).is_not_null().to_numpy()
        names, classes = np.unique(labels(truth).drop_nulls().to_numpy(), return_inverse=True)
        kept = [held_out.commonest(codes[known]), held_out.commonest(classes)]
        table = held_out.crossed(codes[known], classes, kept)
        figure = charts.crossing(table, [*map(str, kept[0])], [*names[kept[1]]], "cluster", truth.name)
        blocks.append(Picture(figure, "The known classes in each cluster, which the fit never saw."))
    return [
        Section("Clusters", blocks),
        *maps.map_of(model, graph, clusters.cast(pl.String).alias("cluster")),
    ]
