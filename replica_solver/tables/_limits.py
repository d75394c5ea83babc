"""The largest table that is read. docs/files.md lists the same numbers."""

from replica_solver.tables._messages import TableError

MAX_BYTES = 2**30  # after decompression
MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 100_000_000  # rows × columns, also after one-hot encoding: 0.8 GB of float64
MAX_CATEGORIES = 1_000


def check_bytes(size: int) -> None:
    """Refuse more than MAX_BYTES."""
    if size > MAX_BYTES:
        problem = f"the file holds more than the limit of {MAX_BYTES:,} bytes (after decompression)"
        raise TableError(f"{problem}; save a sample of its rows")


def check_shape(rows: int, columns: int, table: str = "the table", remedy: str = "") -> None:
    """Refuse a table with too many rows, columns or cells."""
    sizes = {
        "rows": (rows, MAX_ROWS),
        "columns": (columns, MAX_COLUMNS),
        "cells": (rows * columns, MAX_CELLS),
    }
    for what, (count, limit) in sizes.items():
        if count > limit:
            fewer = "keep fewer " + ("columns" if what == "columns" else "rows")
            raise TableError(f"{table} has {count:,} {what}, above the limit of {limit:,}; {fewer}", remedy)
