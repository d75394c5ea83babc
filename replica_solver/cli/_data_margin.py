"""`replica-solver data margin`"""

from typing import Any

import click

from replica_solver.cli._machine_options import kernel_option, seed_option, width_option
from replica_solver.cli._options import option
from replica_solver.cli._output import emit, output_options
from replica_solver.cli._table_options import table_options


@click.command("margin")
@option("--m", "LIST", "Training-set sizes.  [default: 4,9,24,50,100]")
@kernel_option
@width_option
@option("--runs", "COUNT", "Random training sets for each m.  [default: 200]")
@seed_option
@output_options
@table_options
def command(**options: Any) -> None:
    """Set the hard margin of real SVMs against its prediction.

    That is Eq. (10) of Malzahn and Opper. Each value is 1/κ², averaged over training sets.

    \b
    Example:
      replica-solver data margin sklearn:breast_cancer --m 10,30,100
    """
    from replica_solver.realdata._margin import margin

    emit(margin, options)
