"""A kernel that follows its training set, through a scaler or `gamma="scale"`: how far, and training with it."""

import math
from dataclasses import replace

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.estimators._design import Design
from replica_solver.estimators._one_fit import kernel_sums
from replica_solver.estimators._scoring import Scoring
from replica_solver.model._kernel import Kernel
from replica_solver.model._learner import Learner
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._machines import PoolTrainer, decide
from replica_solver.realdata.fits._splits import Split, one_round

_PROBES, _PROBED_ROWS = 3, 100
# A test on more rows than these, and than so many for each training row, adds little to the precision.
_TESTED, _TESTED_PER_ROW = 500, 5


def _kernel_of(design: Design, learnt: FloatArray) -> Kernel:
    assert design.twin is not None
    machine = design.twin(learnt)
    return machine._kernel_at(machine._widths(learnt)[0], learnt)


def drift(design: Design, whole: FloatArray, pool: Pool, m: int, seed: int) -> float:
    """By what share the kernel of a training set of m rows differs from that of the whole table.

    `whole` holds the features from steps fitted on all rows, and the pool is in the user's order.
    """
    probed = np.random.default_rng(seed).permutation(len(pool))[:_PROBED_ROWS]

    def centred_gram(learnt: FloatArray, rows: FloatArray) -> FloatArray:
        K = _kernel_of(design, learnt).gram(rows)
        return np.asarray(K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean())

    usual, changes = centred_gram(whole, whole[probed]), []
    for number in range(_PROBES):
        train = np.flatnonzero(next(one_round(pool, m, seed, number)).times)
        changes.append(np.sum((centred_gram(*design.features(train, probed)) - usual) ** 2))
    return math.sqrt(np.mean(changes) / (np.sum(usual**2) or 1.0))


def retrained(
    design: Design, scoring: Scoring, pool: Pool, learner: Learner, random: np.random.Generator, split: Split
) -> FloatArray:
    """Each row's error, with the training set's own features and kernel in place of the pool's and the learner's."""
    train, test = np.flatnonzero(split.times), np.flatnonzero(split.tested)
    if len(test) > 2 * (enough := max(_TESTED, _TESTED_PER_ROW * len(train))):
        test = random.choice(test, enough, replace=False, shuffle=False)
        split = split._replace(tested=np.bincount(test, minlength=len(pool)) > 0)
    learnt, others = design.features(pool.rows[train], pool.rows[test])
    kernel = _kernel_of(design, learnt)
    trainer = PoolTrainer(replace(pool.take(train), X=learnt), replace(learner, kernel=kernel), once=True)
    machines = trainer.fit(np.ones(len(train)))
    fields = np.zeros((len(machines), len(pool)))
    for field, machine in zip(fields, machines, strict=True):
        if machine:
            used = np.flatnonzero(machine.coefficients)
            sums = kernel_sums(kernel, learnt[used], machine.coefficients[used], others)
            field[train], field[test] = machine.fields, sums + machine.intercept
    errors = scoring.errors(pool, decide(pool.classes, learner, fields), split)
    return np.where(split.tested | (split.times > 0), errors, math.nan)
