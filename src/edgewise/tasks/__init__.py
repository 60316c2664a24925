"""Estimators: each supplies a split, batches, a loss and metrics to the one training loop."""

from importlib import import_module
from typing import Any

from edgewise.tasks.estimator import ESTIMATORS, Estimator, load
from edgewise.tasks.report import Report

__all__ = ["Estimator", "Report", "load"]


def __getattr__(name: str) -> Any:
    """An estimator's module loads on first use."""
    for module, estimator in ESTIMATORS.values():
        if estimator == name:
            return getattr(import_module(f"edgewise.tasks.{module}"), name)
    raise AttributeError(f"module 'edgewise.tasks' has no attribute {name!r}")
