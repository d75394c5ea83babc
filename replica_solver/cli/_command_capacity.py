"""`replica-solver capacity`"""

from typing import Any

import click

from replica_solver.cli._options import option, task_options
from replica_solver.cli._output import emit, output_options


@click.command("capacity")
@task_options
@option("--order", "L", "The scale: α = m/N^L.  [default: a polynomial kernel's degree, else 1]")
@option("--N", "N", "Input dimension.  [default: ∞]")
@output_options
def command(**options: Any) -> None:
    """Find where the hard margin ceases to exist.

    \b
    Example:
      replica-solver capacity --kernel linear --teacher linear --flip 0.1
    """
    from replica_solver.api._capacity import capacity

    emit(capacity, options)
