"""Solve seeded random points of the domain, each cold and alone, and set some against the mpmath solver.

python -m benchmarks.domain [--points 100000] [--compared 0] [--seed 0] [--first 0] [--randomised]
"""

import argparse
import math
import time
import warnings
from collections import Counter
from typing import Any
from unittest import mock

import replica_solver as rs
from benchmarks.domain_points import domain_point, randomised_point
from replica_solver.saddle.caveats import _rules
from replica_solver.saddle.questions import _bayes, _curve
from replica_solver.saddle.scores.corrections import _scope
from replica_solver.saddle.solve import _balance, _fluctuation
from theory import reference_solver

COMPARED = (
    "error",
    "clean_error",
    "training_error",
    "support_fraction",
    "norm2_per_example",
    "R",
    "q",
    "chi",
    "variance",
)
# These are resolved to 1e-14 of the margin, or of a larger squared error. R is 0 for an even link.
_ROUNDED = ("training_error", "support_fraction", "R")


def is_answered(result: rs.Curve) -> bool:
    is_outside = result.status[0] == "outside-theory"
    names = ["saddle_error"] if is_outside else ["error", "log_error", "clean_error"]
    if result.model["loss"] != "bayes":
        names += ["training_error", "variance", "chi"]
        # A draw at a temperature that has learnt its teacher exactly may have no limit, as theory/corners.md says.
        if not (result.model.get("temperature") and result.clean_error[0] == 0):
            names.append("q")
        # So it is with the norm of a hard margin that learns exactly, with no gap and no ridge.
        if math.isfinite(result.q[0]) or result.chi[0] > 0:
            names.append("norm2_per_example")
    return bool(is_outside or result.status[0] == "ok") and not any(
        math.isnan(result[name][0]) for name in names
    )


def reference_miss(point: dict[str, Any]) -> tuple[float, str]:
    """The largest relative difference from the mpmath solver, and where.

    Both leave out the average over ξ, the response that balanced weights cancel, and the corrections of the errors.
    """
    with (
        mock.patch.object(_fluctuation, "_share_to_average", lambda plain: None),
        mock.patch.object(_balance, "ONSET", (2, 3)),
        mock.patch.object(_scope, "is_corrected", lambda problem: False),
        mock.patch.object(_bayes, "log_factor", lambda modes, labels: 0.0),
        mock.patch.object(_curve, "outside_theory", lambda found: None),
    ):
        result = rs.curve(**point)
        result.to_json()  # The columns are computed when they are read.
    if math.isinf(result.chi[0]):
        raise ValueError("too few examples to fix an intercept")
    options = dict(point)
    if "N" in options or "spectrum" in options:
        options.pop("alpha", None)
        options["m"] = int(result.m[0])
    if options.get("loss") == "bayes":
        ignored = ("loss", "kernel", "gap", "teacher_weights")
        exact = reference_solver.bayes(**{name: options[name] for name in options if name not in ignored})
    else:
        exact = reference_solver.solve(**options)
    misses = {}
    for name in COMPARED:
        if name in exact and not math.isnan(ours := result[name][0]):
            # A tail probability of e^−x is compared through x.
            theirs, tail = float(exact[name]), 0 < ours < 1e-12 and "error" in name
            least = 1e-6 * max(1, result.error[0]) if name in _ROUNDED else 1e-290
            misses[name] = abs(ours - theirs) / (max(abs(theirs), least) * (-math.log(ours) if tail else 1))
    if math.isfinite(ours := result.log_error[0]):
        misses["log_error"] = abs(ours - float(exact["log_error"])) / max(abs(ours), 1)
    worst = max(misses, key=lambda name: misses[name])
    return misses[worst], worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("points", 100_000), ("compared", 0), ("seed", 0), ("first", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument(
        "--randomised", action="store_true", help="add features, counts, a temperature or a test law"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore", rs.ReplicaWarning)
    counts: Counter[str] = Counter()
    worst = seconds = 0.0
    for index in range(options.first, options.first + options.points):
        point = (randomised_point if options.randomised else domain_point)(options.seed, index)
        start = time.perf_counter()
        try:
            answered = is_answered(result := rs.curve(**point))
        except rs.InputError as error:
            if "one class" not in str(error):  # A coarse lattice may have no point within a narrow class.
                raise
            counts["refused, with one class"] += 1
            continue
        seconds += time.perf_counter() - start
        if result.status[0] == "not-separable" and "near the capacity" in result.caveat[0]:
            counts["past the capacity of one class of teachers"] += 1  # `capacity` gives their mean.
        elif not answered:
            counts["failed"] += 1
            print("failed:", index, point, flush=True)
        elif counts["compared"] < options.compared:
            try:
                if result.scatter[0] == 0 and (
                    result.chi[0] == 0 or "N" in point or not result.norm2_per_example[0]
                ):
                    raise ValueError("recovered exactly, or learnt on a lower scale")
                with mock.patch.object(_rules, "_CUT", 1e-14):  # The two solvers end at different orders.
                    is_cut = "very high orders" in rs.curve(**point).caveat[0]
                if is_cut:
                    counts["beyond the highest order"] += 1
                    continue
                miss, name = reference_miss(point)
            except ValueError:  # The answer is a limit, which the tests hold against its closed form.
                counts["limits without a finite solution"] += 1
                continue
            except reference_solver.UnresolvedError:
                counts["not resolved by mpmath"] += 1
                print("not resolved by mpmath:", index, point, flush=True)
                continue
            counts["compared"] += 1
            worst = max(worst, miss)
            if not miss <= 1e-8:
                counts["above 1e-8"] += 1
                print(f"{name} differs by {miss:.1e}:", index, point, flush=True)
    print(
        f"{options.points:,} points, {1e3 * seconds / options.points:.1f} ms each, {counts.pop('failed', 0)} failed"
    )
    print(f"{dict(counts)}; the largest relative difference is {worst:.1e}")


if __name__ == "__main__":
    main()
