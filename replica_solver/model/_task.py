"""What is to be learnt."""

from dataclasses import dataclass

from replica_solver.model._inputs import Inputs
from replica_solver.model._labels import Labels
from replica_solver.model._teacher import Teacher


@dataclass(frozen=True)
class Task:
    inputs: Inputs
    teacher: Teacher
    labels: Labels

    def __post_init__(self) -> None:
        self.labels.check_inputs(self.inputs, self.teacher)
