"""Which scores a kind of label has."""

from replica_solver.model._labels import Labels
from replica_solver.saddle.scores._classes import ClassScores
from replica_solver.saddle.scores._scores import Scores
from replica_solver.saddle.scores._targets import TargetScores

_OF_CLASSES, _OF_TARGETS = ClassScores(), TargetScores()


def scores_of(labels: Labels) -> Scores:
    return _OF_CLASSES if labels.are_classes else _OF_TARGETS
