"""`replica-solver data estimate`"""

from typing import Any

import click

from replica_solver.cli._machine_options import machine_options
from replica_solver.cli._output import emit, output_options
from replica_solver.cli._table_options import table_options


@click.command("estimate")
@machine_options
@click.option("--exact", is_flag=True, help="For an SVM, refit once for each support vector.")
@output_options
@table_options
def command(**options: Any) -> None:
    """Estimate the test error from one fit, without a test set.

    For a GP it is exact leave-one-out. For an SVM it is an approximation to that, unless --exact is given.

    \b
    Example:
      replica-solver data estimate sklearn:breast_cancer --C 10
    """
    from replica_solver.realdata._estimate import estimate

    emit(estimate, options)
