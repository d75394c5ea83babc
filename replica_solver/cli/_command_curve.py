"""`replica-solver curve`"""

from typing import Any

import click

from replica_solver.cli._options import learner_options, option, size_options, task_options
from replica_solver.cli._output import emit, output_options


@click.command("curve")
@task_options
@learner_options
@size_options
@option("--target-error", "E", "Find the smallest α or m with this error, or say why there is none.")
@output_options
def command(**options: Any) -> None:
    """Predict the learning curve.

    Solves the replica-symmetric equations at finite N, or without --N in the limit N → ∞.

    \b
    Examples:
      replica-solver curve --gap 1 --alpha log:0.1:100:30 --plot curve.png
      replica-solver curve --N 100 --gap 0.5 --target-error 0.05
    """
    from replica_solver.api._curve import curve

    emit(curve, options)
