"""Simulation: the error after 50 steps on the built-in springs, and the time of a step by size.

python benchmarks/simulation.py [WORD ...] [--seed N]    # only the rows whose name holds every word
"""

import argparse
import time

import edgewise as ew
from edgewise.tasks.simulate import springs
from harness import brief, record, scaled, table, timed

SYSTEMS = {"given edges": None, "radius graph": 1.6}
SIZES = 1000, 10_000, 100_000


def accuracy(words, seed):
    for name, radius in SYSTEMS.items():
        if all(word in f"accuracy {name}" for word in words):
            began = time.process_time()
            model = ew.Simulator(**brief(radius=radius, seed=seed)).fit(springs(radius=radius, seed=seed))
            seconds = f"{time.process_time() - began:.0f} s"
            for particles in 20, 40, 200:
                unseen = springs(particles, runs=20, steps=52, radius=radius, seed=seed + 1000)
                _, own, *others = model.errors(unseen).row(-1)
                share = f"**{own / others[0]:.1%}**"
                yield name, particles, *(f"{error:.3g}" for error in (own, *others)), share, seconds


def cost(words):
    """The weights make no difference to the time, so one epoch is enough."""
    for name, radius in SYSTEMS.items():
        if all(word in f"step {name}" for word in words):
            model = ew.Simulator("graphnet", radius=radius, epochs=1, baselines=False)
            model.fit(springs(runs=5, steps=20, radius=radius))
            for particles in SIZES:
                start = model.read(springs(scaled(particles, 20), runs=1, steps=2, radius=radius))
                scene, _ = model.encoding.apply(start).scene([(0, 2)], 2, 0)
                ms = timed(lambda net=model.net, scene=scene: net.roll_out(scene, 2), 0.5)["ms"] / 2
                record(
                    "simulation", f"{name.capitalize()}, {particles:,} particles", {"edgewise": {"ms": ms}}
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    header = "System", "Particles", "Model", "Constant velocity", "Standing still", "No graph", "Share", "Fit"
    table(header, accuracy(given.words, given.seed))
    cost(given.words)
