"""The field equations against resampling, on each table of a folder, with the default learners.

python -m benchmarks.real_data_accuracy FOLDER
"""

import argparse
import warnings
from pathlib import Path

import numpy as np

import replica_solver as rs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    warnings.simplefilter("ignore", rs.ReplicaWarning)
    misses: dict[str, list[float]] = {"%": [], "points": []}
    print("table            rows  median miss  worst miss   at m  its s.e.  unit")
    for path in sorted(parser.parse_args().folder.glob("*.csv")):
        table = rs.data.load(path)
        rows, unit = len(table.y), "points" if table.classes else "%"
        sizes = np.rint(np.geomspace(50, 0.8 * rows, 5))
        theory = rs.data.curve(table, m=sizes).error
        # Large training sets vary less, and cost more.
        runs = [int(np.clip(6e5 / max(m, (m / 20) ** 2), 60, 2000)) for m in sizes]
        trained = [
            rs.data.curve(table, m=m, method="resampling", check=n) for m, n in zip(sizes, runs, strict=True)
        ]
        error, se = (np.concatenate([each[name] for each in trained]) for name in ("error", "resampled_se"))
        scale = 100 / (np.ones(len(error)) if table.classes else error)
        miss = scale * (theory - error)
        worst = int(np.abs(miss).argmax())
        misses[unit] += np.abs(miss).tolist()
        print(
            f"{path.stem:15} {rows:5} {np.median(np.abs(miss)):12.2f} {miss[worst]:+11.2f} {sizes[worst]:6.0f} "
            f"{(scale * se)[worst]:9.2f}  {unit}",
            flush=True,
        )
    for unit, values in misses.items():
        print(f"all in {unit}: median {np.median(values):.2f}, worst {max(values):.2f}, of {len(values)}")


if __name__ == "__main__":
    main()
