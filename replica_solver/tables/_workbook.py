"""Excel and OpenDocument workbooks: xlsx, xlsb, xls and ods."""

import json
import subprocess
import sys
from itertools import islice
from typing import Any

import numpy as np

from replica_solver.tables import _limits, _sheet_process
from replica_solver.tables._bytes import unpacked_size
from replica_solver.tables._layout import Row, find_layout
from replica_solver.tables._messages import TableError, listed, number_text, quoted
from replica_solver.tables._options import Selector, Settings
from replica_solver.tables._table import Column, Table, column_of


def read_workbook(data: bytes, settings: Settings) -> Table:
    """The sheet asked for, or the first with a fair share of the workbook's numbers."""
    sheet = _load_sheet(data, settings.sheet)
    _limits.check_shape(*sheet["shape"])
    top, left = sheet["start"]
    rows = [
        (number, cells)
        for number, cells in enumerate(sheet["rows"], top + 1)
        if number > (settings.skip_rows or 0) and any(str(cell).strip() for cell in cells)
    ]
    rows = rows[: max(len(rows) - (settings.skip_footer or 0), 0)]
    if not rows:
        problem = f"sheet {quoted(sheet['name'])} is empty"
        raise TableError(problem, "Choose another with --sheet", option="sheet")
    layout = find_layout([Row(n, list(map(_text, cells))) for n, cells in islice(rows, 60)], settings)
    rows = [row for row in rows if row[0] >= layout.data[0].line]
    dialect = {"file_type": "excel", "sheet": sheet["name"]}
    table = Table([], np.array([number for number, _ in rows]), dialect, unit="row")
    if sheet["others"]:
        table.notes.append(
            f"Read sheet {quoted(sheet['name'])}, not {listed(map(quoted, sheet['others']))}; "
            "--sheet chooses."
        )
    layout.report(table)
    columns = zip(layout.names, zip(*(cells for _, cells in rows), strict=True), strict=True)
    table.columns = [_column(n, j, cells) for j, (n, cells) in enumerate(columns, left + 1)]
    return table


def _text(cell: object) -> str:
    return number_text(cell) if isinstance(cell, float) else str(cell).strip()


def _column(name: str, position: int, cells: tuple[object, ...]) -> Column:
    numeric = set(map(type, cells)) <= {float, int}
    return column_of(name, position, np.array(cells, dtype=np.float64) if numeric else cells)


def _load_sheet(data: bytes, wanted: Selector | None) -> dict[str, Any]:
    size = unpacked_size(data)
    request = json.dumps([wanted, 2**30 + 40 * size, _limits.MAX_CELLS])
    try:
        process = subprocess.run(
            [sys.executable, "-P", _sheet_process.__file__, request],
            input=data,
            capture_output=True,
            timeout=30 + size / 1e6,
            check=True,
        )
        sheet: dict[str, Any] = json.loads(process.stdout)
    except (subprocess.SubprocessError, json.JSONDecodeError):
        sheet = {"error": "MemoryError"}
    if sheet.get("error") == "MemoryError":
        raise TableError(
            "the workbook is damaged, or a stray cell far from the table makes a sheet too large; "
            "copy the table to a new workbook, or save it as CSV"
        )
    if "error" in sheet:
        raise TableError(
            f"the workbook cannot be opened ({quoted(sheet['error'])}); save it again without a "
            "password, or as CSV"
        )
    if "sheets" in sheet:
        raise TableError(
            f"the workbook has no sheet {quoted(wanted)}",
            f"Give --sheet a position or one of {listed(map(quoted, sheet['sheets']), 20)}",
            option="sheet",
        )
    return sheet
