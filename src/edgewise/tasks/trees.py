"""Gradient-boosted trees: scikit-learn grows them, and they are kept and run as plain arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from edgewise.progress import Progress
from edgewise.sparse.checks import check_index
from edgewise.sparse.jit import Kernel, share
from edgewise.tasks.heads import ABSENT, Classes, Number
from edgewise.tasks.task import Rule, Task, labelled_rows

Array = np.ndarray
MOST_ROWS, MOST_FEATURES, MOST_OUTPUTS = 50_000, 512, 24
_MOST_TREES, _MOST_CELLS = 600, 3e9  # bounds on the work, which keep a fit to a few seconds
_AT_A_TIME = 200_000
_TOGETHER = 64  # rows that go down a tree side by side, so that no step waits for the one before
_FIELDS = ("feature_idx", "num_threshold", "left", "right", "value")


class Trees(Rule):
    """Each node has a feature, a threshold, two children and a value. A leaf is its own child."""

    nodes: Tensor
    roots: Tensor  # each tree's first node, the output that it adds to, and its depth
    bias: Tensor

    def fit(self, task: Task, known: Tensor, validation: np.ndarray, y: Tensor, progress: Progress) -> None:
        rows = np.random.default_rng(self.settings.seed).permutation(labelled_rows(known))[:MOST_ROWS]
        table = task.table(self.settings, np.concatenate([rows, validation[:MOST_ROWS]]), known)
        labels = torch.cat([known[rows], y[:MOST_ROWS]]).numpy()
        trains = np.arange(len(labels)) < len(rows)
        width, trees = (
            task.objective.width,
            min(_MOST_TREES, _MOST_CELLS / ((len(rows) + 5000) * table.shape[1])),
        )
        rounds = self.settings.epochs or int(np.clip(trees / (1 if width == 2 else width), 15, 300))
        bias, grown = np.zeros(width), []
        for head, outputs, at in task.objective.parts:
            for k, column in enumerate(labels[:, at].T):
                first = outputs.start + k
                booster = self._booster(isinstance(head, Number), table.shape[1], len(rows), rounds, progress)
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
        roots, out = self.roots.numpy(), np.tile(self.bias.double().numpy(), (len(table), 1))
        feature, output = _below(table.shape[1], feature), _below(out.shape[1], roots[:, 1])
        children = _below(len(value), np.stack([left, right], 1).ravel())
        first, depth = _below(len(value), roots[:, 0]), _below(len(value), roots[:, 2])
        trees = first, depth, output, feature, threshold.copy(), children, value.copy()
        _descend((), np.ascontiguousarray(table), *trees, out, work=8 * len(table) * len(roots))
        return out

    def _booster(self, regression: bool, features: int, rows: int, rounds: int, progress: Progress) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        plain: Any = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier

        class Booster(plain):
            def _should_stop(self, scores: list[float]) -> bool:  # the one method that every round calls
                progress("trees", len(scores) / rounds)
                return super()._should_stop(scores)

        return Booster(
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


@Kernel
def _descend() -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        table: Array,
        first: Array,
        depth: Array,
        output: Array,
        feature: Array,
        threshold: Array,
        children: Array,
        value: Array,
        out: Array,
    ) -> None:
        start, stop = share(len(table), part, parts)
        for low in range(start, stop, _TOGETHER):
            count, node = min(stop - low, _TOGETHER), np.empty(_TOGETHER, np.int32)
            for tree in range(len(first)):
                for k in range(count):
                    node[k] = first[tree]
                for _ in range(depth[tree]):
                    for k in range(count):
                        at = node[k]
                        node[k] = children[2 * at + (table[low + k, feature[at]] > threshold[at])]
                for k in range(count):
                    out[low + k, output[tree]] += value[node[k]]

    return run


def suit(features: int, outputs: int) -> bool:
    """Whether trees on so many features and outputs are quick enough to be worth trying unasked."""
    return 0 < features <= MOST_FEATURES and outputs <= MOST_OUTPUTS


def _below(count: int, values: Array) -> Array:
    """Checked, as they may come from a file and the kernel trusts them."""
    return check_index("the value", values, count, "The model's trees are damaged: entry").numpy()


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
