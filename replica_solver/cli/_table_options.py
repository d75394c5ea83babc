"""The FILE argument and the options of the table reader, shared by all `data` commands."""

import click

from replica_solver.cli._options import bundle, option

table_options = bundle(
    click.argument("source", metavar="FILE"),
    option("--target", "COLUMN", "The column to predict: a name, or a position from 1.  [default: the last]"),
    option("--groups", "COLUMN", "The column that says which rows belong together, such as a subject's id."),
    option("--ignore", "COLUMN,…", "Columns to leave out."),
    option("--task", "TASK", "classification or regression.  [default: two values mean classification]"),
    option("--positive", "CLASS,…", "The class read as +1; all others are -1."),
    option("--categorical", "COLUMN,…", "Columns whose values are categories, even if they are numbers."),
    option("--keep", "COLUMN,…", "Columns to use although they look like an index, an id or a date."),
    option("--missing", "POLICY", "drop rows with a missing value, or fill the cells.  [default: drop]"),
    option("--missing-values", "TEXT,…", "More texts or numbers that mean 'no value', such as -999."),
    option("--not-missing", "TEXT,…", "Texts such as NA that are real values in this table."),
    option("--file-type", "TYPE", "text, excel, libsvm, arff or numpy.  [default: by the content]"),
    option("--sheet", "SHEET", "A workbook's sheet: a name, or a position from 1.  [default: guessed]"),
    option("--encoding", "NAME", "The text's encoding, such as utf-8 or cp1250.  [default: guessed]"),
    option("--delimiter", "MARK", "comma, semicolon, tab, pipe or space.  [default: guessed]"),
    option("--decimal", "MARK", "point or comma.  [default: guessed]"),
    option("--thousands", "MARK", "comma, point, space, apostrophe or none.  [default: guessed]"),
    option("--header", "yes|no", "Whether a row names the columns.  [default: guessed]"),
    option("--skip-rows", "COUNT", "Lines to pass over above the table.  [default: guessed]"),
    option("--skip-footer", "COUNT", "Rows to pass over below the table.  [default: guessed]"),
)
