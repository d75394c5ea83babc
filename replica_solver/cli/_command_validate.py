"""`replica-solver validate`"""

from typing import Any

import click

from replica_solver.cli._options import learner_options, run_options, size_options, task_options
from replica_solver.cli._output import emit, output_options


@click.command("validate")
@task_options
@learner_options
@size_options
@run_options
@output_options
def command(**options: Any) -> None:
    """Set real training against the theory, point by point.

    The column theory is for this N, and limit for N → ∞. A point agrees if theory and simulation differ by
    at most 3.5·SE + min(0.3, 8·theory)/N. The exit status is 1 if one does not.

    \b
    Example:
      replica-solver validate --gap 1 --alpha 1,2,5 --plot check.png
    """
    from replica_solver.api._validate import validate

    emit(validate, options)
