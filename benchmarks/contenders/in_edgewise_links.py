"""An epoch of `--model gae` on every link, through the product's own training loop."""

import numpy as np

import edgewise as ew
from contenders.common import load
from contenders.turns import take_turns
from edgewise.graph import EdgeTable
from edgewise.io.encoding import Schema
from edgewise.tasks.link.links import Links, Relation
from edgewise.tasks.link.problem import Problem
from edgewise.tasks.link.trial import LinkTrial
from edgewise.tasks.link.view import Scene


def epoch(path, mode):
    data = load(path, mode)
    graph = ew.Graph(EdgeTable(data.src.numpy(), data.dst.numpy(), data.n), data.x)
    links = Links(graph, Relation())
    every = np.arange(len(links))
    problem = Problem(Scene(links, Schema.fit(graph), "cpu"), every, every[:0], 0)
    settings = ew.Settings(model="gae", hidden=32, input_dropout=0.0, lr=0.01)
    return LinkTrial(problem, settings, None).trainings[0].step


if __name__ == "__main__":
    take_turns(epoch)
