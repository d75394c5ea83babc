"""The sentences beneath a curve: what twice the data would gain, and how many rows an error needs."""

import math
from collections.abc import Mapping

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.realdata._curve import CurvePoint
from replica_solver.realdata._extrapolation import HORIZON, PowerLaw


def doubling_sentence(points: Mapping[int, CurvePoint], law: PowerLaw | None, rows: int) -> list[str]:
    """For the table's own size if the curve was carried past it, and else for the last doubling that it covers."""
    if law is not None:
        share, least, most = law.share_left(2.0)
        effect = f"lower the error by about {1 - share:.0%}" if share < 0.995 else "hardly lower the error"
        return [
            f"Doubling the data to {2 * rows:,} rows would {effect} (from {1 - most:.0%} to {1 - least:.0%}), if the "
            f"curve goes on as m^-{law.exponent:.2f}. That is a heuristic."
        ]
    sizes = [m for m in sorted(points) if m < rows and points[m].error > 0]
    if len(sizes) < 2 or 2 * sizes[0] > sizes[-1] or 4 * sizes[-2] < sizes[-1]:
        return []
    logs = np.log([points[m].error for m in sizes])
    gain = 1 - math.exp(logs[-1] - np.interp(math.log(sizes[-1] / 2), np.log(sizes), logs))
    change = "lowers" if gain >= 0 else "raises"
    return [
        f"Doubling the data from {sizes[-1] // 2:,} to {sizes[-1]:,} rows {change} the error by about {abs(gain):.0%}."
    ]


def rows_needed_sentence(target: float, needed: FloatArray, smallest: int, rows: int) -> str:
    likely, fewest, most = (None if math.isnan(m) else _rounded(m) for m in needed)
    error = f"an error of {target:g}"
    if likely is None:
        floor = f"it would take at least {fewest} rows" if fewest else f"{HORIZON * rows:,} rows would not do"
        return f"The table cannot tell how many rows {error} needs: {floor}, and no number may be enough."
    if needed[2] <= smallest:
        return f"For {error}, {smallest:,} rows or fewer are enough."
    about = f"at most about {likely}" if needed[0] <= smallest else f"about {likely}"
    start = f"{fewest} or fewer" if needed[1] <= smallest else fewest
    span = (
        f"from {start} to {most}"
        if most
        else f"from {start} upwards, and the table cannot tell an upper limit"
    )
    return f"For {error} you need {about} rows. The range is {span}."


def _rounded(rows: float) -> str:
    return f"{float(f'{rows:.2g}'):,.0f}"
