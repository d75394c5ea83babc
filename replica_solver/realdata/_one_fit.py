"""Training on rows of features, whatever the learner and however many the rows."""

import numpy as np

from replica_solver.core._errors import NotConvergedError
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.realdata._gp_fit import gp_fit
from replica_solver.realdata._kernels import gram, require_memory
from replica_solver.realdata._learner import Learner
from replica_solver.realdata._row_fit import RowFit
from replica_solver.realdata._svm_fit import TOLERANCE, svm_rows
from replica_solver.training._gram import ACCEPTED, solve_gram
from replica_solver.training._rows import blocks
from replica_solver.training._train import train

GRAM_ROWS = 5000  # Above this, an SVM is trained without the whole kernel matrix.


def fit_rows(kernel: Kernel, X: FloatArray, y: FloatArray, learner: Learner) -> RowFit:
    """A GP's y may have several columns. The `fit` of a NotConvergedError is the best RowFit found."""
    if learner.is_gp:
        return gp_fit(_matrix(kernel, X), y, learner.strength)
    failure = None
    if len(y) <= GRAM_ROWS:
        K = gram(kernel, X)
        try:
            coefficients = solve_gram(K, y, learner.penalty, TOLERANCE)
        except NotConvergedError as error:
            coefficients, failure = error.fit, error
        fit = svm_rows(K, y, learner.strength, coefficients)
    else:
        try:
            machine = train(X, y, kernel, "hinge", learner.strength, TOLERANCE)
        except NotConvergedError as error:
            machine, failure = error.fit, error if error.fit.violation > ACCEPTED else None
        # Leaving out a row beyond the margin changes nothing.
        near = np.flatnonzero((machine.coefficients != 0) | (machine.margins < 1 + ACCEPTED))
        fit = RowFit(np.zeros(len(y)), y * machine.margins, y * machine.margins)
        part = svm_rows(_matrix(kernel, X[near]), y[near], learner.strength, machine.coefficients[near])
        fit.coefficients[near], fit.fitted[near], fit.left_out[near] = part[:3]
    if failure is not None:
        raise NotConvergedError(str(failure), fit)
    return fit


def _matrix(kernel: Kernel, X: FloatArray) -> FloatArray:
    require_memory(
        2.2 * len(X) ** 2, f"the kernel matrix of {len(X):,} rows", "take a random part of the rows"
    )
    return gram(kernel, X)


def predict(kernel: Kernel, support: FloatArray, coefficients: FloatArray, X: FloatArray) -> FloatArray:
    """Σ coefficients[j]·K(x, support[j]) for each row x, a block at a time."""
    if not len(support):
        return np.zeros((len(X), *coefficients.shape[1:]))
    parts = [coefficients.T @ gram(kernel, support, X[rows]) for rows in blocks(len(X), len(support))]
    return np.concatenate(parts, axis=-1).T
