"""The theory against training, on seeded random tasks over every option. Is it ever wrong without a caveat?

python -m benchmarks.audit --tasks 1000 --store audit.sqlite

A task takes about half a second. With a store, judging the same tasks again trains nothing.
"""

import argparse
import math
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

import replica_solver as rs
from benchmarks.audit_points import PLACES, Options, audit_task

AGREES, EXCUSED, SILENT, FAILED = "agrees", "misses with a caveat", "misses silently", "fails"
_CONFIRMATION = 4  # times the runs, on other seeds


@dataclass
class Verdict:
    index: int
    place: str = ""
    options: Options = field(default_factory=dict)
    kind: str = FAILED
    finding: str = ""
    caveat: str = ""
    conclusive: bool = False
    chance: float = 0.0  # that a true theory is 3.5 standard errors away
    chance_with_allowance: float = 0.0
    stray_columns: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        names = {
            name: getattr(value, "__name__", getattr(value, "name", value))
            for name, value in self.options.items()
        }
        options = ", ".join(f"{name}={value!r}" for name, value in names.items())
        caveat = f"; caveat: {self.caveat}" if self.caveat else ""
        return f"task {self.index} ({self.place}): {self.finding}{caveat}\n    {options}"


def judge(seed: int, index: int, store: str | None = None, *, confirm: bool = False) -> Verdict:
    verdict = Verdict(index)
    try:
        with warnings.catch_warnings(action="ignore", category=rs.ReplicaWarning):
            verdict.place, verdict.options = audit_task(seed, index)
            _record(verdict, rs.validate(**verdict.options, jobs=1, store=store))
            if confirm and verdict.kind == SILENT:
                again = {
                    "runs": _CONFIRMATION * verdict.options["runs"],
                    "seed": 10**15 + verdict.options["seed"],
                }
                result = rs.validate(**verdict.options | again, jobs=1, store=store)
                outcome = "agrees" if result.agrees[0] else "misses"
                verdict.finding += f"\n    on new runs it {outcome}: {_finding(result)}"
    except Exception as error:  # One task must not end the audit. It is reported as a failure.
        verdict.kind, verdict.finding = FAILED, f"{type(error).__name__}: {error}"
    return verdict


def _record(verdict: Verdict, result: rs.Validation) -> None:
    verdict.finding, verdict.caveat = _finding(result), str(result.caveat[0])
    if result.theory_curve.status[0] == "not-converged" or result.simulated.not_converged[0]:
        return
    verdict.kind = AGREES if result.agrees[0] else EXCUSED if verdict.caveat else SILENT
    verdict.conclusive = bool(result.conclusive[0])
    if not verdict.caveat and (se := float(result.simulation_se[0])) > 0 and result.status[0] == "ok":
        law = stats.t(verdict.options["runs"] - 1)
        verdict.chance, verdict.chance_with_allowance = 2 * law.sf([3.5, result.tolerance[0] / se])
        verdict.stray_columns = _stray_columns(result)


def _finding(result: rs.Validation) -> str:
    theory, runs = result.theory_curve, result.simulated
    predicted = f"{result.theory[0]:.4g}" if theory.status[0] == "ok" else theory.status[0]
    failures = [
        f"{runs[name][0]} {name}" for name in ("not_separable", "separable", "not_converged") if runs[name][0]
    ]
    found = f"{result.simulation[0]:.4g} ± {result.simulation_se[0]:.2g}, z = {result.z[0]:.1f}"
    found = f"{', '.join(failures)} of {runs.runs[0]} runs" if failures else found
    return f"theory {predicted}, training {found}, modes {result.modes[0]:.3g}"


def _stray_columns(result: rs.Validation) -> dict[str, str]:
    """The other columns have no rule of agreement. These are 4·SE + 10% + 0.01 apart, or on one side only."""
    theory, trained = result.theory_curve, result.simulated
    pairs = {
        name: (theory[name][0], trained[name][0], trained[f"{name}_se"][0])
        for name in trained.columns
        if name != "error" and name in theory and f"{name}_se" in trained
    }
    return {
        name: f"{name}: theory {expected:.4g}, training {found:.4g} ± {se:.2g}"
        for name, (expected, found, se) in pairs.items()
        if math.isnan(expected) != math.isnan(found)
        or abs(found - expected) > 4 * se + 0.1 * abs(expected) + 0.01
    }


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / max(whole, 1):.1%})"


def _by_kind(verdicts: Iterable[Verdict]) -> Counter[str]:
    return Counter(kind for verdict in verdicts for kind in verdict.caveat.split("; ") if kind)


def report(verdicts: Sequence[Verdict], listed: Sequence[str] = ()) -> str:
    of = {
        kind: [each for each in verdicts if each.kind == kind] for kind in (AGREES, EXCUSED, SILENT, FAILED)
    }
    agreeing, compared = of[AGREES], [each for each in verdicts if each.chance]
    lines = [str(each) for kind in (FAILED, SILENT, *[EXCUSED] * ("excused" in listed)) for each in of[kind]]
    lines += [
        f"{each}\n    {'; '.join(each.stray_columns.values())}"
        for each in compared
        if each.stray_columns and "columns" in listed
    ]
    lines += ["", f"{'place':28} tasks  agree  of these with a caveat  miss with one  silent  fail"]
    for place in PLACES:
        counts = {kind: sum(each.place == place for each in of[kind]) for kind in of}
        doubted = sum(each.place == place and bool(each.caveat) for each in agreeing)
        lines.append(
            f"{place:28} {sum(counts.values()):5} {counts[AGREES]:6} {doubted:23} {counts[EXCUSED]:14} "
            f"{counts[SILENT]:7} {counts[FAILED]:5}"
        )
    lines += ["", "share of the agreeing points, and misses, that have this caveat"]
    needless, needed = _by_kind(agreeing), _by_kind(of[EXCUSED])
    for kind, _ in (needless + needed).most_common():
        lines.append(f"{needless[kind] / max(len(agreeing), 1):7.1%} {needed[kind]:5}  {kind}")
    strays = Counter(name for each in compared for name in each.stray_columns)
    chances = np.sum([(each.chance, each.chance_with_allowance) for each in verdicts], axis=0)
    lines += [
        "",
        f"tasks: {len(verdicts):,}. " + ", ".join(f"{kind}: {len(group):,}" for kind, group in of.items()),
        f"silent misses expected by chance: {chances[0]:.1f} at 3.5·SE, {chances[1]:.2f} with the allowance for N",
        f"agreeing points with a caveat: {_share(sum(bool(each.caveat) for each in agreeing), len(agreeing))}",
        f"conclusive verdicts: {_share(sum(each.conclusive for each in verdicts), len(verdicts))}",
        f"other columns that stray, among {len(compared):,} points without a caveat: "
        + (", ".join(f"{name} {count}" for name, count in strays.most_common()) or "none"),
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tasks", type=int, default=150)
    parser.add_argument(
        "--only", type=int, nargs="+", metavar="INDEX", help="judge and print these tasks alone"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--store", help="an SQLite file that keeps the runs")
    parser.add_argument(
        "--confirm", action="store_true", help="try each silent miss again on more and other runs"
    )
    parser.add_argument(
        "--list", nargs="+", choices=("excused", "columns"), default=(), help="print those tasks too"
    )
    arguments = parser.parse_args()
    verdicts = Parallel(arguments.jobs)(
        delayed(judge)(arguments.seed, index, arguments.store, confirm=arguments.confirm)
        for index in arguments.only or range(arguments.tasks)
    )
    print("\n".join(map(str, verdicts)) if arguments.only else report(verdicts, arguments.list))


if __name__ == "__main__":
    main()
