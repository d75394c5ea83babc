"""`replica-solver data curve`"""

from typing import Any

import click

from replica_solver.cli._machine_options import machine_options, seed_option, theory_options
from replica_solver.cli._options import option
from replica_solver.cli._output import emit, output_options
from replica_solver.cli._table_options import table_options


@click.command("curve")
@option("--m", "LIST", "Training-set sizes.  [default: eight within the table, and twice the table]")
@machine_options
@option("--check", "RUNS", "Resample this many times too, side by side.")
@option("--method", "NAME", "theory or resampling.  [default: theory]")
@seed_option
@theory_options
@output_options
@table_options
def command(**options: Any) -> None:
    """Predict the learning curve of a table.

    It gives the test error after training on m rows, with the 95% band that the table's size leaves. From the
    table's own size on, the curve is an extrapolation, which says whether more data would help.

    \b
    Example:
      replica-solver data curve sklearn:diabetes --check 100 --plot curve.png
    """
    from replica_solver.realdata._curve import curve

    emit(curve, options)
