"""`replica-solver sweep`"""

from typing import Any

import click

from replica_solver.api._options import SweepOptions
from replica_solver.cli._options import flags, learner_options, size_options, task_options
from replica_solver.cli._output import emit, output_options
from replica_solver.core._errors import InputError


@click.command("sweep")
@flags(SweepOptions)
@task_options
@learner_options
@size_options
@output_options
@click.option("--lines", is_flag=True, help="Let --plot draw one line for each value of y, not a map.")
def command(lines: bool, **options: Any) -> None:
    """Solve the theory along one parameter, or over two.

    One of alpha, m and target-error must be swept, or be fixed at one number. For two parameters --plot
    draws a map, with the capacity as a line.

    \b
    Examples:
      replica-solver sweep --x C=log:0.01:100:20 --loss hinge --flip 0.1 --alpha 5
      replica-solver sweep --x alpha=0.1:5:40 --y flip=0:0.5:30 --kernel linear --plot map.png
    """
    from replica_solver.api._sweep import sweep

    if options["x"] is None:
        raise InputError("x", "is needed, as in --x gap=0:2:21")
    emit(sweep, options, lines=lines)
