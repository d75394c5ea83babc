"""The theory against training, on seeded random tasks over every option. Is it ever wrong without a caveat?

python -m benchmarks.audit --seeds 100 101 --store audit-runs

A task takes about 0.3 s. With a store, judging the same tasks again trains nothing.
"""

import argparse
import math
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

import replica_solver as rs
from benchmarks.audit_points import FAMILIES, Dice, Options, audit_dice, audit_task

AGREES, EXCUSED, SILENT, FAILED = "agrees", "misses with a caveat", "misses silently", "fails"
OUTSIDE = "outside-theory"
_NOT_ALWAYS_MEASURED = ("variance", "bias2", "cosine", "support_fraction")
_CONFIRMATION = 4  # times the runs, on other seeds


@dataclass
class Verdict:
    dice: Dice
    options: Options = field(default_factory=dict)
    kind: str = FAILED
    finding: str = ""
    caveat: str = ""
    conclusive: bool = False
    lacks_machine: bool = False  # in theory, or in any run
    miss: float = math.nan  # This and the next are shares of the trained error.
    standard_error: float = math.nan
    chance: float = 0.0  # that a true theory is 3.5 standard errors away
    chance_with_allowance: float = 0.0
    stray_columns: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        names = {
            name: getattr(value, "__name__", getattr(value, "name", value))
            for name, value in self.options.items()
        }
        options = ", ".join(f"{name}={value!r}" for name, value in names.items())
        seed, family, number = self.dice
        caveat = f"; caveat: {self.caveat}" if self.caveat else ""
        return f"seed {seed}, {family} {number}: {self.finding}{caveat}\n    {options}"


def judge(dice: Dice, folder: Path | None = None, *, confirm: bool = False) -> Verdict:
    """Each seed of a family has a store of its own, since a store is checked whole whenever it has changed."""
    verdict, store = Verdict(dice), folder and folder / f"{dice.family}-{dice.seed}.sqlite"
    try:
        with warnings.catch_warnings(action="ignore", category=rs.ReplicaWarning):
            verdict.options = audit_task(dice)
            _record(verdict, rs.validate(**verdict.options, jobs=1, store=store))
            if confirm and verdict.kind == SILENT:
                again = {"runs": _CONFIRMATION * verdict.options["runs"], "seed": dice.bits("confirmation")}
                result = rs.validate(**verdict.options | again, jobs=1, store=store)
                outcome = "agrees" if result.agrees[0] else "misses"
                verdict.finding += f"\n    on new runs it {outcome}: {_finding(result)}"
    except Exception as error:  # One task must not end the audit. It is reported as a failure.
        verdict.kind, verdict.finding = FAILED, f"{type(error).__name__}: {error}"
    return verdict


def _record(verdict: Verdict, result: rs.Validation) -> None:
    verdict.finding, verdict.caveat = _finding(result), str(result.caveat[0])
    status, trained, se = result.theory_curve.status[0], result.simulation[0], float(result.simulation_se[0])
    if status == "not-converged" or result.simulated.not_converged[0]:
        return
    verdict.kind = AGREES if result.agrees[0] else EXCUSED if verdict.caveat else SILENT
    verdict.conclusive, predicted = bool(result.conclusive[0]), result.theory[0]
    verdict.lacks_machine = result.status[0] in ("not-separable", "separable")
    if status == OUTSIDE:
        verdict.kind, predicted = OUTSIDE, result.theory_curve.saddle_error[0]
    if trained > 0:
        verdict.miss, verdict.standard_error = abs(predicted / trained - 1), se / trained
    if not verdict.caveat and se > 0 and result.status[0] == "ok":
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
        if not (name.startswith(_NOT_ALWAYS_MEASURED) and math.isnan(trained[name][0]))
    }
    return {
        name: f"{name}: theory {expected:.4g}, training {found:.4g} ± {se:.2g}"
        for name, (expected, found, se) in pairs.items()
        if math.isnan(expected) != math.isnan(found)
        or abs(found - expected) > 4 * se + 0.1 * abs(expected) + 0.01
    }


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / max(whole, 1):.1%})"


def _quantile(values: list[float], share: float) -> str:
    known = [value for value in values if not math.isnan(value)]
    return f"{np.quantile(known, share, method='nearest'):.1%}" if known else ""


def _table(title: str, groups: dict[str, list[Verdict]]) -> list[str]:
    heads = ("tasks", "agree", "caveat", "miss", "silent", "outside", "fail", "median", "9 in 10", "SE")
    lines = ["", f"{title:34}" + "".join(f"{head:>9}" for head in heads)]
    for name, group in groups.items():
        count, misses = Counter(each.kind for each in group), [each.miss for each in group]
        doubted = sum(each.kind == AGREES and bool(each.caveat) for each in group)
        cells = [
            len(group),
            count[AGREES],
            doubted,
            *(count[kind] for kind in (EXCUSED, SILENT, OUTSIDE, FAILED)),
        ]
        sizes = (
            _quantile(misses, 0.5),
            _quantile(misses, 0.9),
            _quantile([e.standard_error for e in group], 0.5),
        )
        lines.append(f"{name:34}" + "".join(f"{cell:>9}" for cell in (*cells, *sizes)))
    return lines


def report(verdicts: Sequence[Verdict], listed: Sequence[str] = ()) -> str:
    of = {
        kind: [each for each in verdicts if each.kind == kind]
        for kind in (AGREES, EXCUSED, SILENT, OUTSIDE, FAILED)
    }
    lines = [str(each) for each in of[FAILED] + of[SILENT]]
    if "excused" in listed:
        lines += map(str, of[EXCUSED] + of[OUTSIDE])
    compared = [each for each in verdicts if each.chance]
    if "columns" in listed:
        lines += [
            f"{each}\n    {'; '.join(each.stray_columns.values())}" for each in compared if each.stray_columns
        ]

    families = {name: [each for each in verdicts if each.dice.family == name] for name in FAMILIES}
    lines += _table(
        "family", {name: group for name, group in families.items() if group} | {"all": list(verdicts)}
    )
    kinds = sorted({kind for each in verdicts for kind in each.caveat.split("; ")})
    lines += _table(
        "caveat",
        {kind or "none": [each for each in verdicts if kind in each.caveat.split("; ")] for kind in kinds},
    )
    agreeing, strays = of[AGREES], Counter(name for each in compared for name in each.stray_columns)
    chances = np.sum([(each.chance, each.chance_with_allowance) for each in verdicts], axis=0)
    lines += [
        "",
        "caveat: agree and have one; miss: with one; median, 9 in 10: of |theory/training − 1|; SE: its median noise",
        f"tasks: {len(verdicts):,}. "
        + ", ".join(f"{kind}: {_share(len(group), len(verdicts))}" for kind, group in of.items()),
        f"misses where one side has no machine: {sum(each.lacks_machine for each in of[EXCUSED] + of[SILENT])}",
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
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES), metavar="FAMILY")
    parser.add_argument(
        "--only",
        type=int,
        nargs="+",
        metavar="NUMBER",
        help="judge and print these tasks of each family alone",
    )
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--store", type=Path, help="a folder that keeps the runs")
    parser.add_argument(
        "--confirm", action="store_true", help="try each silent miss again on more and other runs"
    )
    parser.add_argument(
        "--list", nargs="+", choices=("excused", "columns"), default=(), help="print those tasks too"
    )
    arguments = parser.parse_args()
    if arguments.store:
        arguments.store.mkdir(parents=True, exist_ok=True)
    verdicts = Parallel(arguments.jobs)(
        delayed(judge)(dice, arguments.store, confirm=arguments.confirm)
        for dice in audit_dice(arguments.seeds, arguments.families)
        if not arguments.only or dice.number in arguments.only
    )
    print("\n".join(map(str, verdicts)) if arguments.only else report(verdicts, arguments.list))


if __name__ == "__main__":
    main()
