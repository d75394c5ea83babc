"""Small random tables, and the learners written out plainly."""

import numpy as np
from scipy.spatial.distance import cdist


def table(seed, rows=60, features=3, classes=False):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features))
    y = np.sin(X.sum(axis=1)) + 0.3 * random.normal(size=rows)
    return X, np.sign(y) if classes else 50 + 10 * y


def scaled(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def rbf(X, l2=None):
    return np.exp(-cdist(scaled(X), scaled(X), "sqeuclidean") / (l2 or 2 * X.shape[1]))


def gp_refits(K, y, sigma2, intercept=False, groups=None):
    """Left-out predictions by one fit for each row or group. σ² may be a function of the training targets."""
    groups, left_out = np.arange(len(y)) if groups is None else groups, np.empty(len(y))
    for group in np.unique(groups):
        out, kept = groups == group, groups != group
        size = kept.sum()
        system = np.zeros((size + 1, size + 1))
        system[:-1, :-1] = K[kept][:, kept] + np.eye(size) * (sigma2(y[kept]) if callable(sigma2) else sigma2)
        system[-1] = system[:, -1] = np.append(np.full(size, intercept), not intercept)
        *coefficients, constant = np.linalg.solve(system, np.append(y[kept], 0))
        left_out[out] = K[out][:, kept] @ coefficients + constant
    return left_out
