"""A script that prints one sheet of the workbook on standard input as JSON.

The workbook library allocates a sheet's whole rectangle, and ends the process when a damaged file
or one far-off cell makes that too large. So it runs apart, with a cap on its memory, and imports
nothing of this package.
"""

import contextlib
import io
import json
import sys
from typing import Any


def _numbers(sheet: Any) -> int:
    """How many cells near the top look like numbers: a sheet of notes has few."""
    return sum(
        isinstance(cell, int | float) or str(cell).lstrip("+-")[:1].isdigit()
        for row in sheet.to_python(nrows=100)
        for cell in row
    )


def _read(data: bytes, wanted: str | int | None, most_cells: int) -> dict[str, Any]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = book.sheet_names
    if wanted is None:
        sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        shown = [s for s in sheets if s.visible == SheetVisibleEnum.Visible] or sheets
        loaded = {s.name: book.get_sheet_by_name(s.name) for s in shown}
        scores = {name: _numbers(sheet) for name, sheet in loaded.items() if sheet.height}
        chosen = [name for name in scores if 4 * scores[name] >= max(scores.values())]
        sheet = loaded[chosen[0] if chosen else shown[0].name]
        others = [name for name in scores if name != sheet.name]
    else:
        key = str(wanted).strip().casefold()
        chosen = [n for n in names if isinstance(wanted, str) and n.strip().casefold() == key]
        chosen += [name for position, name in enumerate(names, 1) if str(position) == key]
        if not chosen:
            return {"sheets": names}
        sheet, others = book.get_sheet_by_name(chosen[0]), []
    shape = [sheet.height, sheet.width]
    rows = sheet.to_python() if shape[0] * shape[1] <= most_cells else []
    start = sheet.start or (0, 0)
    return {"name": sheet.name, "others": others, "start": start, "shape": shape, "rows": rows}


def main() -> None:
    """The one argument is JSON: the sheet, the most bytes of memory, and the most cells."""
    wanted, memory, most_cells = json.loads(sys.argv[1])
    with contextlib.suppress(ImportError, ValueError, OSError):  # not every system has the cap
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    try:
        answer = _read(sys.stdin.buffer.read(), wanted, most_cells)
    except Exception as error:
        answer = {"error": str(error) or type(error).__name__}
    sys.stdout.write(json.dumps(answer, default=str))


if __name__ == "__main__":
    main()
