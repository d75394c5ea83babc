"""`replica-solver data rows`"""

from typing import Any

import click

from replica_solver.cli._machine_options import machine_options, theory_options
from replica_solver.cli._options import option
from replica_solver.cli._output import emit, output_options
from replica_solver.cli._table_options import table_options


@click.command("rows")
@option("--m", "M", "The training-set size.  [default: half the table]")
@machine_options
@theory_options
@output_options
@table_options
def command(**options: Any) -> None:
    """Give each row's bias and variance, over training sets of m other rows.

    \b
    Example:
      replica-solver data rows sklearn:diabetes --m 100 --out rows.csv
    """
    from replica_solver.realdata._rows import rows

    emit(rows, options)
