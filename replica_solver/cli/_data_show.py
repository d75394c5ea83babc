"""`replica-solver data show`."""

from typing import Any

import click

from replica_solver.cli._options import option
from replica_solver.cli._output import emit
from replica_solver.cli._table_options import table_options


@click.command("show")
@table_options
@option("--format", "FORMAT", "json, table or csv.  [default: csv if --out ends in .csv, else json]")
@option("--out", "FILE", "Write the result here, not to standard output.")
def command(**options: Any) -> None:
    """Show how a table is read, and what is dropped or converted.

    FILE is delimited text, a workbook, LIBSVM, ARFF, npy or npz, and may be compressed. Give - for
    standard input, or sklearn:NAME for a data set bundled with scikit-learn.

    \b
    Example:
      replica-solver data show sklearn:iris --positive versicolor
    """
    from replica_solver.tables._dataset import load_dataset
    from replica_solver.tables._summary import Summary

    if options["format"] is None and not (options["out"] or "").lower().endswith(".csv"):
        options["format"] = "json"
    emit(lambda **reading: Summary(load_dataset(**reading).summary()), options)
