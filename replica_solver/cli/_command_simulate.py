"""`replica-solver simulate`"""

from typing import Any

import click

from replica_solver.cli._options import learner_options, run_options, size_options, task_options
from replica_solver.cli._output import emit, output_options


@click.command("simulate")
@task_options
@learner_options
@size_options
@run_options
@output_options
def command(**options: Any) -> None:
    """Train real machines on random tasks.

    Each run draws a teacher, a training set and a test set. The result is the mean over runs, with its
    standard error.

    \b
    Example:
      replica-solver simulate --gap 1 --alpha 1,2,5 --store runs.db
    """
    from replica_solver.api._simulate import simulate

    emit(simulate, options)
