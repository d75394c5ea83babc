"""The table reader against `pandas.read_csv` told the dialect, and how its cost grows with the file.

python -m benchmarks.reading [--rows 100000] [--repeats 7]
"""

import argparse
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from replica_solver import ReplicaWarning
from replica_solver.api._dataset import load

COLUMNS = 50


def lines(values: Any, form: str, delimiter: str) -> str:
    header = delimiter.join(f"x{j}" for j in range(values.shape[1]))
    template = delimiter.join([form] * values.shape[1])
    return "\n".join([header, *(template.format(*row) for row in values.tolist())]) + "\n"


def files(rows: int) -> Iterator[tuple[str, bytes, dict[str, Any]]]:
    """A name, the content, and what pandas must be told."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, COLUMNS))
    plain = lines(values, "{:.6g}", ",")
    yield "commas, 6 digits", plain.encode(), {}
    yield "commas, 17 digits", lines(values, "{}", ",").encode(), {}
    yield "runs of spaces", lines(values, "{:10.5f}", " ").encode(), {"sep": r"\s+"}
    german = "Größen\r\n\r\n" + plain.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    dialect = {"sep": ";", "decimal": ",", "encoding": "cp1252", "skiprows": 2}
    yield "semicolons, decimal commas, cp1252, CRLF, title", german.encode("cp1252"), dialect
    yield "tabs, UTF-16", plain.replace(",", "\t").encode("utf-16"), {"sep": "\t", "encoding": "utf-16"}
    gaps = lines(np.where(rng.random(values.shape) < 1e-3, np.nan, values), "{:.6g}", ",")
    yield "missing values as ?", gaps.replace("nan", "?").encode(), {"na_values": "?"}
    yield "missing values as -", gaps.replace("nan", "-").encode(), {"na_values": "-"}
    mixed = values.round(5).astype(object)
    mixed[:, -5:] = np.where(values[:, -5:] > 0, "yes", "no")
    yield "five text columns", lines(mixed, "{}", ",").encode(), {}
    yield "thousands marks", lines(1e4 * values, "{:,.2f}", "\t").encode(), {"sep": "\t", "thousands": ","}


def seconds(call: Callable[[], object]) -> tuple[float, float]:
    """CPU time and elapsed time, which differ since pandas may use several cores."""
    cpu, elapsed = time.process_time(), time.perf_counter()
    call()
    return time.process_time() - cpu, time.perf_counter() - elapsed


def compare(path: Path, rows: int, repeats: int) -> None:
    print(f"{f'{rows:,} rows × {COLUMNS} columns':50} ours, s  pandas, s  ratio  ratio of CPU times")
    for name, content, dialect in files(rows):
        path.write_bytes(content)
        calls = partial(load, path), partial(pd.read_csv, path, **dialect)
        ours, theirs = np.min([[seconds(call) for call in calls] for _ in range(repeats)], axis=0)
        cpu, elapsed = ours / theirs
        print(f"{name:50} {ours[1]:7.2f} {theirs[1]:10.2f} {elapsed:6.2f} {cpu:19.2f}", flush=True)


def growth(path: Path, rows: int) -> None:
    print(f"\n{'rows':>9} {'columns':>8} {'MB':>7} {'ms per MB':>10} {'peak memory / file':>19}")
    for shape in [(rows // 10, COLUMNS), (rows, COLUMNS), (COLUMNS, rows // 100), (COLUMNS, rows // 10)]:
        size = path.write_text(lines(np.random.default_rng(0).normal(size=shape), "{:.6g}", ","))
        cost = seconds(partial(load, path))[0]
        tracemalloc.start()
        load(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{shape[0]:9,} {shape[1]:8,} {size / 1e6:7.1f} {1e9 * cost / size:10.1f} {peak / size:19.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ReplicaWarning)
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder, "table.csv"), arguments.rows, arguments.repeats)
        growth(Path(folder, "table.csv"), arguments.rows)


if __name__ == "__main__":
    main()
