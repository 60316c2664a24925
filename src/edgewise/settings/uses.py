"""Which tasks have a use for each setting. The others refuse it, and leave it out of their `--help`."""

_SUPERVISED = ("node", "edge", "link", "graph")
_UNSUPERVISED = ("embed", "cluster")
_IN_TIME = ("forecast", "simulate")
_STACKS = (*_SUPERVISED, *_UNSUPERVISED, "solve")  # those that can train any stack of layers

# A setting that is not listed here is one of every task.
OWN_SETTINGS: dict[str, tuple[str, ...]] = {
    name: tasks
    for names, tasks in {
        "heads aggregation norm residual activation encoder decoder jumping": (*_STACKS, "generate"),
        "virtual_node order basis eigenvectors alpha strength contraction updates": _STACKS,
        "edge_dropout input_dropout first_decay layer_decay": _STACKS,
        "attention_dropout": (*_STACKS, "generate"),
        "dropout": (*_STACKS, "generate", "forecast"),
        "positional positional_dim scaling": (*_SUPERVISED, *_UNSUPERVISED),
        "batch_size patience": (*_SUPERVISED, *_IN_TIME, "generate", "solve"),
        "trials runs": (*_SUPERVISED, *_UNSUPERVISED, *_IN_TIME),
        "baselines": (*_SUPERVISED, *_UNSUPERVISED, *_IN_TIME, "generate"),
        "split": (*_SUPERVISED, *_IN_TIME, "embed", "generate"),
        "refit": (*_SUPERVISED, "forecast"),
        "monitor members folds ray": _SUPERVISED,
        "fanout sampler memory": ("node", "edge", "link"),
        "target_kind": ("node", "edge", "graph"),
        "label_inputs": ("node", "edge"),
        "consistency": ("node",),
        "readout graph_features": ("graph",),
        "dimensions walk_length window p q": _UNSUPERVISED,
        "clusters": ("cluster",),
        "lookback": _IN_TIME,
        "horizon season": ("forecast",),
        "radius noise": ("simulate",),
    }.items()
    for name in names.split()
}


def has_use(task: str, setting: str) -> bool:
    """Whether some model of the task reads the setting. A given model may still refuse it."""
    return task in OWN_SETTINGS.get(setting, (task,))
