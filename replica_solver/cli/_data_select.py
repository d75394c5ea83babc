"""`replica-solver data select`"""

from typing import Any

import click

from replica_solver.cli._machine_options import kernel_option, learner_option, metric_option
from replica_solver.cli._options import option
from replica_solver.cli._output import emit, output_options
from replica_solver.cli._table_options import table_options


@click.command("select")
@learner_option
@kernel_option
@option("--l2", "LIST", "Widths to try.  [default: 11, from 1/8 to 128 × the features]")
@option("--sigma2", "LIST", "For a GP.  [default: 13, from 1e-5 to 10]")
@option("--C", "LIST", "For an SVM.  [default: 9, from 0.1 to 1000]")
@metric_option
@option("--criterion", "NAME", "estimate, evidence or profiled-evidence.  [default: estimate]")
@output_options
@table_options
def command(**options: Any) -> None:
    """Choose the kernel's width, and σ² or C.

    \b
    Example:
      replica-solver data select sklearn:diabetes --criterion evidence
    """
    from replica_solver.realdata._select import select

    emit(select, options)
