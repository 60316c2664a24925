"""Forecasting a series on each node."""

from edgewise.tasks.forecast.forecaster import Forecaster

__all__ = ["Forecaster"]
