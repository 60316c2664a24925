"""Scores. They run after every epoch, where scikit-learn's checks would cost more than the epoch itself.

A score that the rows do not define, such as ROC AUC with one class, is NaN.
"""

import numpy as np

LOWER_IS_BETTER = ("rmse", "mae")
TITLES = {"macro_f1": "macro F1", "micro_f1": "micro F1", "roc_auc": "ROC AUC", "r2": "R²", "nmi": "NMI"}


def title(metric: str) -> str:
    return TITLES.get(metric, metric.upper() if metric in LOWER_IS_BETTER else metric.replace("_", " "))


def gain(metric: str, value: float) -> float:
    """`value`, turned so that higher is better."""
    return -value if metric in LOWER_IS_BETTER else value


def ratio(part: np.ndarray | float, whole: np.ndarray | float) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(np.equal(whole, 0), np.nan, np.divide(part, whole))


def mean(values: np.ndarray | list[float]) -> float:
    """The mean of those values that are defined."""
    values = np.asarray(values, float)
    defined = values[~np.isnan(values)]
    return float(defined.sum() / len(defined)) if len(defined) else np.nan


def class_counts(truth: np.ndarray, predicted: np.ndarray, classes: int) -> list[np.ndarray]:
    """For each class: the rows predicted rightly, the rows that have it and the rows predicted to."""
    return [np.bincount(each, minlength=classes) for each in (truth[truth == predicted], truth, predicted)]


def f1(right: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return ratio(2 * right, true + predicted)


def curve(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score from the highest, with the positives and negatives that reach it."""
    order = np.argsort(-scores)
    ordered = scores[order]
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True)[: len(order)])
    hits = np.cumsum(positive[order], dtype=float)[ends]
    return ordered[ends], hits, ends + 1 - hits


def roc_auc(positive: np.ndarray, scores: np.ndarray) -> float:
    _, hits, misses = curve(positive, scores)
    area = np.diff(misses, prepend=0) @ (hits - np.diff(hits, prepend=0) / 2)
    return float(ratio(area, hits[-1:].sum() * misses[-1:].sum()))


def average_precision(positive: np.ndarray, scores: np.ndarray) -> float:
    _, hits, misses = curve(positive, scores)
    return float(ratio(np.diff(hits, prepend=0) @ (hits / (hits + misses)), hits[-1:].sum()))


def best_threshold(positive: np.ndarray, scores: np.ndarray) -> float:
    """The threshold with the highest F1, halfway between two scores. One half, if the rows cannot tell."""
    levels, hits, misses = curve(positive, scores)
    if len(levels) < 2 or not hits[-1]:
        return 0.5
    best = int(np.argmax(f1(hits, hits[-1], hits + misses)[:-1]))
    return float(levels[best : best + 2].astype(float).mean())
