"""A script that prints one sheet of the workbook on standard input as JSON.

The workbook library allocates a sheet's whole rectangle, and ends the process when a damaged file
or one far-off cell makes that too large. So it runs apart, with a cap on its memory, and imports
nothing of this package.
"""

import contextlib
import io
import json
import re
import sys
import zipfile
from datetime import timedelta
from typing import Any
from xml.etree import ElementTree

_CLOCK = r"(\d+)[H:](\d+)[M:](\d+\.?\d*)S?"
# An xlsx cell with a formula and no result, as a program that cannot calculate writes it.
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def _numbers(sheet: Any) -> int:
    """How many cells near the top look like numbers: a sheet of notes has few."""
    cells = (cell for row in sheet.to_python(nrows=100) for cell in row)
    return sum(isinstance(cell, int | float) or str(cell).lstrip("+-")[:1].isdigit() for cell in cells)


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
    rows: list[list[Any]] = sheet.to_python() if sheet.height * sheet.width <= most_cells else []
    start, notes = sheet.start or (0, 0), []
    if _fill_merged(rows, sheet.merged_cell_ranges or [], *start):
        notes.append("Gave the value of a merged cell to each row that it spans.")
    if timed := {j for row in rows for j, cell in enumerate(row) if _is_duration(cell)}:
        rows = [[_seconds(cell) if j in timed else cell for j, cell in enumerate(row)] for row in rows]
        notes.append("Read durations as seconds.")
    xml = _sheet_xml(data, sheet.name)
    if re.search(rb'rows-spanned="(?!1")', xml):
        notes.append("A merged cell of an ods file fills only its first row; save the workbook as xlsx.")
    uncomputed = [cell.decode() for cell in _UNCOMPUTED.findall(xml)[:4]]
    found = {"name": sheet.name, "others": others, "start": start, "shape": [sheet.height, sheet.width]}
    return found | {"rows": rows, "notes": notes, "uncomputed": uncomputed}


def _is_duration(cell: object) -> bool:
    return isinstance(cell, timedelta) or (isinstance(cell, str) and bool(re.fullmatch("PT" + _CLOCK, cell)))


def _seconds(cell: object) -> object:
    """An ods file gives a duration under a day as a time of day, and a longer one as text."""
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    clock = re.fullmatch(f"(?:PT)?{_CLOCK}", str(cell))
    return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) if clock else cell


def _fill_merged(rows: list[list[Any]], ranges: Any, top: int, left: int) -> bool:
    """Repeat merged cells downwards, in rows that hold more. A title merged across a row stays one cell."""
    changed = False
    for (first, column), (last, _) in ranges:
        spanned = rows[first - top : last - top + 1] if first >= top else []
        for row in spanned[1:]:
            if 0 <= column - left < len(row) and any(cell != "" for cell in row):
                row[column - left], changed = spanned[0][column - left], True
    return changed


def _sheet_xml(data: bytes, name: str) -> bytes:
    """The sheet as an xlsx or ods file stores it, for what the library does not report. Empty for other files."""
    with contextlib.suppress(zipfile.BadZipFile, LookupError):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if "content.xml" in archive.namelist():
            return archive.read("content.xml")
        book = ElementTree.parse(archive.open("xl/workbook.xml")).findall(".//{*}sheet")
        links = ElementTree.parse(archive.open("xl/_rels/workbook.xml.rels")).getroot()
        link = {s.get("name"): value for s in book for key, value in s.items() if key.endswith("}id")}[name]
        target = {part.get("Id"): part.attrib["Target"] for part in links}[link]
        return archive.read("xl/" + target.removeprefix("/xl/"))
    return b""


def main() -> None:
    """The one argument is JSON: the sheet, the most bytes of memory, the most cells, and where modules are."""
    wanted, memory, most_cells, sys.path[:] = json.loads(sys.argv[1])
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
