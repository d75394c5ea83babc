"""For callers that do not use `_solve.solve` yet."""

from replica_solver.api._train import train

__all__ = ["train"]
