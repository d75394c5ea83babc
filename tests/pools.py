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


def gp_refits(K, y, sigma2):
    """Leave-one-out predictions by one fit for each row."""
    left_out = []
    for row in range(len(y)):
        others = np.delete(np.arange(len(y)), row)
        left_out.append(
            K[row, others] @ np.linalg.solve(K[others][:, others] + sigma2 * np.eye(len(others)), y[others])
        )
    return np.array(left_out)
