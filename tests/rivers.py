"""An invented river, on which what passes one gauge reaches the next an hour later."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

FLOWS = [("Ash", "Birch"), ("Birch", "Elm"), ("Cedar", "Dale"), ("Dale", "Elm"), ("Elm", "Fen")]
FLOWS += [("Fen", "Glen"), ("Glen", "Holm")]
GAUGES = sorted({gauge for pair in FLOWS for gauge in pair})
RIVER = pl.DataFrame(FLOWS, ["source", "target"], orient="row")


def levels(hours=400, seed=0, dated=True):
    random, surge = np.random.default_rng(seed), {}
    for gauge in GAUGES:
        above = [np.roll(surge[src], 1) for src, dst in FLOWS if dst == gauge]
        rain = np.convolve(random.normal(size=hours), 0.6 ** np.arange(8))[:hours]
        surge[gauge] = sum(above) / len(above) ** 0.5 + 0.15 * rain if above else rain
    daily = 2 * np.sin(2 * np.pi * np.arange(hours) / 24)
    times = {"time": [datetime(2024, 3, 1) + timedelta(hours=k) for k in range(hours)]} if dated else {}
    return pl.DataFrame(times | {g: (20 + 3 * k + daily + surge[g]).round(1) for k, g in enumerate(GAUGES)})
