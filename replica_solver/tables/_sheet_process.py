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

# An xlsx cell with a formula and no result, as a program that cannot calculate writes it.
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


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
    rows = sheet.to_python() if sheet.height * sheet.width <= most_cells else []
    start, notes = sheet.start or (0, 0), []
    if _fill_merged(rows, sheet.merged_cell_ranges or [], *start):
        notes.append("Gave the value of a merged cell to each row that it spans.")
    if any(timedelta in map(type, row) for row in rows):
        rows = [[c.total_seconds() if isinstance(c, timedelta) else c for c in row] for row in rows]
        notes.append("Read durations as seconds.")
    xml = _sheet_xml(data, sheet.name)
    if re.search(rb'rows-spanned="(?!1")', xml):
        notes.append("A merged cell of an ods file fills only its first row; save the workbook as xlsx.")
    found = {
        "rows": rows,
        "notes": notes,
        "uncomputed": [cell.decode() for cell in _UNCOMPUTED.findall(xml)[:4]],
    }
    return found | {
        "name": sheet.name,
        "others": others,
        "start": start,
        "shape": [sheet.height, sheet.width],
    }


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
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{n}"))
            for n in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        link = {
            s.get("name"): v for s in book.findall(".//{*}sheet") for k, v in s.items() if k.endswith("}id")
        }[name]
        return archive.read(
            "xl/" + {part.get("Id"): part.attrib["Target"] for part in links}[link].removeprefix("/xl/")
        )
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
    except MemoryError:
        raise
    except Exception as error:
        answer = {"error": str(error) or type(error).__name__}
    sys.stdout.write(json.dumps(answer, default=str))


if __name__ == "__main__":
    main()
