"""`replica-solver capacity`"""

from typing import Any

import click

from replica_solver.cli._options import integer, option, task_options
from replica_solver.cli._output import emit, output_options


@click.command("capacity")
@task_options
@option(
    "--order",
    None,
    "The power of N in α = m/N^order.",
    type=integer,
    show_default="a polynomial kernel's degree, else 1",
)
@option("--N", None, "The number of inputs.", type=integer, show_default="the limit N → ∞")
@option("--margin", "κ", "The capacity for this margin, as Gardner defines it.", type=click.FLOAT, default=0)
@output_options
def command(**options: Any) -> None:
    """Find where the hard margin ceases to exist.

    \b
    Example:
      replica-solver capacity --kernel linear --teacher linear --flip 0.1
    """
    from replica_solver.api._capacity import capacity

    emit(capacity, options)
