"""Excel and OpenDocument workbooks: xlsx, xlsb, xls and ods."""

import json
import subprocess
import sys
from typing import Any

import numpy as np

from replica_solver.tables import _limits, _sheet_process
from replica_solver.tables._bytes import zip_members
from replica_solver.tables._layout import Row, find_layout
from replica_solver.tables._messages import TableError, listed, number_text, quoted
from replica_solver.tables._options import Options, Selector
from replica_solver.tables._table import Table, make_table


def read_workbook(data: bytes, options: Options) -> Table:
    """The sheet asked for, or the first with a fair share of the workbook's numbers."""
    sheet = _load_sheet(data, options["sheet"])
    _limits.check_shape(*sheet["shape"])
    (top, left), name, skipped = sheet["start"], quoted(sheet["name"]), options["skip_rows"] or 0
    rows = [row for row in enumerate(sheet["rows"], top + 1) if row[0] > skipped and any(map(_text, row[1]))]
    if not (rows := rows[: max(len(rows) - (options["skip_footer"] or 0), 0)]):
        raise TableError(f"sheet {name} is empty", "Choose another with --sheet", option="sheet")
    layout = find_layout([Row(n, list(map(_text, cells))) for n, cells in rows[:60]], options)
    lines, body = zip(*(row for row in rows if row[0] >= layout.data[0].line), strict=True)
    columns = [np.array(c) if set(map(type, c)) == {float} else c for c in zip(*body, strict=True)]
    table = make_table("excel", list(zip(layout.names, columns, strict=True)), lines, left + 1)
    table.dialect["sheet"] = sheet["name"]
    if sheet["others"]:
        table.notes.append(f"Read sheet {name}, not {listed(map(quoted, sheet['others']))}; --sheet chooses.")
    layout.report(table)
    table.notes += sheet["notes"]
    if sheet["uncomputed"]:
        problem = f"The formulas in {listed(sheet['uncomputed'], 3)} have no stored values"
        table.gap_remedy = f"{problem}: open the workbook in a spreadsheet program and save it"
        table.notes.append(f"{table.gap_remedy}.")
    return table


def _text(cell: object) -> str:
    return number_text(cell) if isinstance(cell, float) else str(cell).strip()


def _load_sheet(data: bytes, wanted: Selector | None) -> dict[str, Any]:
    size = sum(zip_members(data).values()) or len(data)
    request = json.dumps([wanted, 2**30 + 40 * size, _limits.MAX_CELLS, list(map(str, sys.path))])
    command = [sys.executable, "-P", _sheet_process.__file__, request]
    try:
        answer = subprocess.run(command, input=data, capture_output=True, timeout=30 + size / 1e6, check=True)
        sheet: dict[str, Any] = json.loads(answer.stdout)
    except (subprocess.SubprocessError, json.JSONDecodeError):
        sheet = {"error": "MemoryError"}
    except OSError as error:
        raise TableError(f"the process that reads workbooks cannot start ({error})") from None
    if sheet.get("error", "").startswith(("MemoryError", "Cell limit")):
        problem = "the workbook is damaged, or a stray cell far from the table makes a sheet too large"
        raise TableError(f"{problem}; copy the table to a new workbook, or save it as CSV")
    if "error" in sheet:
        problem = f"the workbook cannot be opened ({quoted(sheet['error'])})"
        raise TableError(f"{problem}; save it again without a password, or as CSV")
    if "sheets" in sheet:
        remedy = f"Give --sheet a position or one of {listed(map(quoted, sheet['sheets']), 20)}"
        raise TableError(f"the workbook has no sheet {quoted(wanted)}", remedy, option="sheet")
    return sheet
