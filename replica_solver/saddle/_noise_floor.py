"""The error that the noise in the labels leaves to any learner."""

import numpy as np

from replica_solver.model._field_law import FieldLaw
from replica_solver.saddle import _state as at
from replica_solver.saddle._averages import branch_nodes
from replica_solver.saddle._equations import workspace
from replica_solver.saddle._law import MASS, NOISE
from replica_solver.saddle._setting import Setting
from replica_solver.saddle.numerics._nodes import WEIGHT, U


def least_error(setting: Setting, field: FieldLaw) -> float:
    """E min_y P(y | u) for labels, and the variance of the noise for real targets."""
    law, labels = setting.law(field, False), setting.task.labels
    if not labels.are_classes:
        return float(law.branches[:, NOISE] @ law.branches[:, MASS])
    work, total = workspace(law, setting.levels(False)), 0.0
    for index in range(2):
        count = branch_nodes(law, index, np.zeros(at.FIELD + 2 * len(law.beta)), 0.0, np.empty((0, 3)), work)
        u = work.nodes[U, :count]
        logs = [branch.log_weight(u, field.log_density) for branch in labels.branches()]
        total += float(work.nodes[WEIGHT, :count] @ np.heaviside(logs[1 - index] - logs[index], 0.5))
    return total
