"""A result about a table, which says beneath its rows what was predicted, and by what."""

from replica_solver.core._result import Result
from replica_solver.tables._messages import counted, quoted


class DataResult(Result):
    def __repr__(self) -> str:
        return f"{super().__repr__()}\n\n{self._subject()}"

    def _subject(self) -> str:
        model = self.model | self.settings
        machine = ", ".join(
            f"{name} {model[name]:g}" if isinstance(model[name], float) else f"{name} {model[name]}"
            for name in ("learner", "kernel", "l2", "sigma2", "C", "metric")
            if model.get(name) is not None
        )
        sizes = f"{counted(model['features'], 'feature')} of {counted(model['rows'], 'row')}"
        return f"Predicting {quoted(model['target'])} from {sizes}: {machine}."
