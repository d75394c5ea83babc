"""The miss of the power law past the table, which gives the constants of the extrapolation's band.

python -m benchmarks.extrapolation FOLDER [--pools 12]

A random third of each table is the pool, and its curve is carried to 2.5 times its size. The truth there, and at
the curve's last point, comes from resampling the whole table. The band at the last point already allows for the
level, so the constants measure the miss of the share of the error that is left.
"""

from dataclasses import replace

import numpy as np

import replica_solver as rs
from benchmarks._tables import parser, tables
from replica_solver.realdata._extrapolation import MISS, REACH, anchor_sizes

_LARGEST_POOL = 250


def trials(table: rs.data.Dataset, pools: int) -> list[tuple[float, float, float, bool]]:
    """By what factors the share left, the error, and no gain at all miss, and whether the band holds."""
    rows, random, found = min(len(table.y) // 3, _LARGEST_POOL), np.random.default_rng(0), []
    sizes = [int(anchor_sizes(rows)[-1]), round(REACH * rows)]
    truth = rs.data.curve(table, m=sizes, method="resampling", check=100).error
    for _ in range(pools):
        part = np.sort(random.choice(len(table.y), rows, replace=False))
        curve = rs.data.curve(replace(table, X=table.X[part], y=table.y[part], rows=part), m=sizes)
        if curve.settings["exponent"] is not None:
            ratios = curve.error / truth
            factors = np.exp(np.abs(np.log([ratios[1] / ratios[0], ratios[1], curve.error[0] / truth[1]])))
            found.append((*factors, curve.error_low[1] <= truth[1] <= curve.error_high[1]))
    return found


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--pools", type=int, default=12)
    arguments = options.parse_args()
    found: dict[bool, list[tuple[float, float, float, bool]]] = {False: [], True: []}
    for table in tables(arguments):
        if len(table.classes or ()) <= 2:
            found[bool(table.classes)] += trials(table, arguments.pools)
    for rate, each in found.items():
        share, error, level, holds = np.array(each).T
        print(f"{'rates' if rate else 'quantities'}, {len(each)} pools; the band holds in {holds.mean():.0%}")
        for name, factors in (
            ("the share left", share),
            ("the error", error),
            ("with no gain assumed", level),
        ):
            median, most = np.quantile(factors, [0.5, 0.9])
            print(f"    {name}: a median factor of {median:.2f}, and in nine of ten at most {most:.2f}")
        print(f"    the band takes {MISS[rate]} for the share left")


if __name__ == "__main__":
    main()
