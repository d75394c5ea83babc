"""The FILE argument and the options of the table reader, shared by all `data` commands."""

import click

from replica_solver.api._table_options import TableOptions
from replica_solver.cli._options import bundle, flags

table_options = bundle(click.argument("source", metavar="FILE"), flags(TableOptions))
