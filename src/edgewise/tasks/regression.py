"""Ridge and logistic regression by scikit-learn, as plain arrays."""

import warnings
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from edgewise.tasks.heads import ABSENT, Classes, Head, Number


def regress(head: Head, x: Any, y: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights and biases for each output of one target, from dense or sparse rows of about length one."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, Ridge

    weight, bias = np.zeros((x.shape[1], head.target.width)), np.zeros(head.target.width)
    used = ~np.isnan(y[:, 0])
    x = x[used]
    # One thread, or the sums would depend on how many there are.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")
        for k, column in enumerate(y[used].T):
            seen = np.unique(column)
            places = seen.astype(int) if isinstance(head, Classes) else np.array([k])
            if isinstance(head, Classes):
                bias[np.setdiff1d(np.arange(len(bias)), places)] = ABSENT
            if len(seen) < 2:
                bias[k] += 0 if isinstance(head, Classes) else float(head.outputs(torch.tensor(seen.sum())))
                continue
            model, counts = Ridge(penalty, solver="sparse_cg", tol=1e-3), None
            if not isinstance(head, Number):  # by weights, as the penalty's name differs between versions
                model, counts = LogisticRegression(), np.full(len(column), 10 / penalty)
            fitted = np.atleast_2d(model.fit(x, column.astype(float), counts).coef_)
            places = places[-len(fitted) :]  # of two classes, the second alone has weights
            weight[:, places], bias[places] = fitted.T, model.intercept_
    return weight, bias
