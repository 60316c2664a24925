"""Gradient-boosted trees: scikit-learn grows them, and they are kept and run as plain arrays."""

from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from edgewise.tasks.heads import ABSENT, Classes, Number
from edgewise.tasks.task import Rule, Task, labelled_rows

MOST_ROWS, MOST_FEATURES, MOST_OUTPUTS = 50_000, 512, 24
_MOST_TREES, _MOST_CELLS = 600, 3e9  # bounds on the work, which keep a fit to a few seconds
_AT_A_TIME = 200_000
_FIELDS = ("feature_idx", "num_threshold", "left", "right", "value")


class Trees(Rule):
    """Each node has a feature, a threshold, two children and a value. A leaf is its own child."""

    nodes: Tensor
    roots: Tensor  # each tree's first node, the output that it adds to, and its depth
    bias: Tensor

    def fit(self, task: Task, known: Tensor, validation: np.ndarray, y: Tensor) -> None:
        rows = np.random.default_rng(self.settings.seed).permutation(labelled_rows(known))[:MOST_ROWS]
        table = task.table(self.settings, np.concatenate([rows, validation[:MOST_ROWS]]), known)
        labels = torch.cat([known[rows], y[:MOST_ROWS]]).numpy()
        trains = np.arange(len(labels)) < len(rows)
        trees = min(_MOST_TREES, _MOST_CELLS / ((len(rows) + 5000) * table.shape[1]))
        bias, grown = np.zeros(task.objective.width), []
        for head, outputs, at in task.objective.parts:
            for k, column in enumerate(labels[:, at].T):
                first = outputs.start + k
                booster = self._booster(
                    isinstance(head, Number), table.shape[1], len(rows), trees, task.objective.width
                )
                used = np.isfinite(column) if isinstance(head, Number) else column >= 0
                seen = np.unique(column[used & trains])
                if isinstance(head, Classes):
                    bias[outputs] = ABSENT
                    bias[first + seen.astype(int)] = 0
                if len(seen) < 2:
                    bias[first] += 0 if isinstance(head, Classes) else _constant(head, seen)
                    continue
                checks = used & ~trains & (isinstance(head, Number) | np.isin(column, seen))
                watch = {"X_val": table[checks], "y_val": column[checks]} if checks.any() else {}
                with threadpool_limits(torch.get_num_threads() if table.size > 10**6 else 1, "openmp"):
                    booster.set_params(early_stopping=bool(watch)).fit(
                        table[used & trains], column[used & trains], **watch
                    )
                places = first + seen.astype(int) if isinstance(head, Classes) else np.array([first])
                # Of two classes, the second alone has trees.
                places = places[-booster.n_trees_per_iteration_ :]
                bias[places] = booster._baseline_prediction.ravel()
                grown += [pair for step in booster._predictors for pair in zip(step, places, strict=True)]
        self.keep(bias=bias, **_arrays(grown))

    def outputs(self, task: Task, rows: np.ndarray, known: Tensor) -> Tensor:
        # Features from the graph are made for every node at once, so only the others are taken in parts.
        at_once = self.settings.order or self.settings.label_inputs
        parts = np.array_split(rows, 1 if at_once else 1 + len(rows) // _AT_A_TIME)
        return torch.cat(
            [torch.from_numpy(self.run(task.table(self.settings, p, known))).float() for p in parts]
        )

    def run(self, table: np.ndarray) -> np.ndarray:
        feature, threshold, left, right, value = self.nodes.numpy().T
        feature, children = feature.astype(int), np.stack([left, right], 1).astype(int)
        out, rows = np.tile(self.bias.numpy(), (len(table), 1)), np.arange(len(table))
        for root, output, depth in self.roots.tolist():
            node = np.full(len(table), root)
            for _ in range(min(depth, len(value))):
                node = children[node, (table[rows, feature[node]] > threshold[node]).view(np.int8)]
            out[:, output] += value[node]
        return out

    def _booster(self, regression: bool, features: int, rows: int, trees: float, outputs: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        rounds = self.settings.epochs or int(np.clip(trees / (1 if outputs == 2 else outputs), 15, 300))
        return (HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier)(
            learning_rate=float(np.clip(8 / rounds, 0.05, 0.3)),
            max_iter=rounds,
            max_leaf_nodes=int(np.clip(rows // 100, 6, 31)),
            max_depth=8,
            max_bins=255 if features <= 64 else 63,
            min_samples_leaf=int(np.clip(rows // 30, 2, 20)),
            l2_regularization=1.0,
            max_features=0.4,
            n_iter_no_change=15,
            random_state=self.settings.seed,
        )


def suit(features: int, outputs: int) -> bool:
    """Whether trees on so many features and outputs are quick enough to be worth trying unasked."""
    return 0 < features <= MOST_FEATURES and outputs <= MOST_OUTPUTS


def _constant(head: Any, seen: np.ndarray) -> float:
    return float(head.outputs(torch.tensor(seen.sum())))


def _arrays(grown: list[tuple[Any, int]]) -> dict[str, Tensor]:
    nodes, roots, start = [np.zeros((0, len(_FIELDS)))], [], 0
    for tree, output in grown:
        part = np.column_stack([tree.nodes[name].astype(float) for name in _FIELDS])
        leaves = np.flatnonzero(tree.nodes["is_leaf"])
        part[leaves, 2:4] = leaves[:, None]
        part[:, 2:4] += start
        nodes.append(part)
        roots.append((start, output, int(tree.nodes["depth"].max())))
        start += len(part)
    return {"nodes": torch.from_numpy(np.vstack(nodes)), "roots": torch.tensor(roots).long().reshape(-1, 3)}
