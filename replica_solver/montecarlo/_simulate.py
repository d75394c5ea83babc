"""`simulate`, in two steps: `plan` checks and refuses without any work, and `execute` does the runs."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Unpack

from replica_solver.api._model import Model, ModelOptions, as_model
from replica_solver.core._checks import FileName, NumberList, whole
from replica_solver.core._errors import InputError, warn
from replica_solver.core._progress import progress_bar
from replica_solver.model._sizes import CHAPTER_N, Sizes, as_scale, as_sizes
from replica_solver.montecarlo import _limits
from replica_solver.montecarlo._cluster import check_address, run_on_cluster
from replica_solver.montecarlo._dispatch import Outcomes, batched
from replica_solver.montecarlo._local import core_count, run_locally
from replica_solver.montecarlo._setup import Setup, Trial, make_setup
from replica_solver.montecarlo._simulation import Simulation, summarise
from replica_solver.montecarlo._store import Store

__all__ = ["Plan", "Simulation", "execute", "plan", "simulate"]

_DEFAULT_ALPHA = (0.5, 1.0, 2.0, 5.0, 10.0)
_LARGEST_DEFAULT_M = 10_000
_MAX_SEED = 10**18


@dataclass(frozen=True)
class Plan:
    """A request that has passed every check."""

    model: Model
    sizes: Sizes
    runs: int
    setup: Setup
    store: Store | None
    stored: Outcomes
    missing: list[Trial]
    jobs: int | None
    scheduler: str | None


def simulate(
    model: Model | None = None,
    *,
    alpha: NumberList | None = None,
    m: NumberList | None = None,
    N: int | None = None,
    order: int | None = None,
    runs: int = 50,
    seed: int = 0,
    test_size: int = 10_000,
    jobs: int | None = None,
    store: FileName | None = None,
    scheduler: str | None = None,
    **options: Unpack[ModelOptions],
) -> Simulation:
    """Train real machines on random tasks. Each run draws a teacher, a training set and a test set.

    model, options: the task and the learner; see `Model`.
    alpha, m: the sample sizes, as α = m/N^order or as counts. N is 201 and order 1 by default.
    runs, test_size: runs for each size, and test inputs for each run.
    seed: determines the result, whatever `jobs` is.
    jobs: runs at a time; all cores by default, or fewer if memory is short.
    store: an SQLite file that keeps each finished run. The same call resumes from it.
    scheduler: the address of a Dask cluster that does the runs.
    """
    task = as_model(model, options)
    return execute(
        plan(task, alpha=alpha, m=m, N=N, order=order, runs=runs, seed=seed, test_size=test_size,
             jobs=jobs, store=store, scheduler=scheduler)
    )  # fmt: skip


def plan(
    model: Model,
    *,
    alpha: NumberList | None,
    m: NumberList | None,
    N: int | None,
    order: int | None,
    runs: int,
    seed: int,
    test_size: int,
    jobs: int | None,
    store: FileName | None,
    scheduler: str | None,
) -> Plan:
    """Check the arguments of `simulate`, and find the missing runs. Nothing is created or changed."""
    scale = as_scale(model.task, N, order, CHAPTER_N)
    sizes = as_sizes(scale, alpha, m, _default_alpha(scale.order, scale.unit))
    runs = whole("runs", runs, 1, _limits.MAX_RUNS)
    seed = whole("seed", seed, 0, _MAX_SEED)
    test_size = whole("test_size", test_size, 1, _limits.MAX_TEST_SIZE)
    jobs = None if jobs is None else whole("jobs", jobs, 1, _limits.MAX_JOBS)
    scheduler = None if scheduler is None else check_address(scheduler)
    if runs * len(sizes.m) > _limits.MAX_RUNS:
        raise InputError(
            "runs", f"{runs:,} at each of {len(sizes.m):,} sizes exceed the limit of {_limits.MAX_RUNS:,}"
        )
    dimension, size_option = scale.N or CHAPTER_N, "alpha" if m is None else "m"
    _limits.check_size(model, dimension, float(sizes.m.max()), test_size, size_option)
    setup = make_setup(model, dimension, seed, test_size)

    keeper = None if store is None else Store(store, setup.key())
    known = keeper.load() if keeper else {}
    # Run by run, so that the time left is soon known and an interruption leaves every size with some runs.
    counts = sorted({int(count) for count in sizes.m}, reverse=True)
    trials = [Trial(count, run) for run in range(runs) for count in counts]
    missing = [trial for trial in trials if trial not in known]
    if missing and keeper:
        keeper.require_writable()
    if missing and scheduler is None:
        wanted = min(jobs or core_count(), len(missing))
        jobs = _limits.affordable_jobs(model, dimension, max(missing).m, wanted, size_option)
    stored = {trial: known[trial] for trial in trials if trial in known}
    return Plan(model, sizes, runs, setup, keeper, stored, missing, jobs, scheduler)


def _default_alpha(order: int, unit: float) -> list[float]:
    """The usual five values, lowered by powers of ten until they are affordable."""
    divisor = 1 if order == 1 else 10
    while _DEFAULT_ALPHA[-1] * unit / divisor > _LARGEST_DEFAULT_M:
        divisor *= 10
    return [alpha / divisor for alpha in _DEFAULT_ALPHA]


def execute(plan: Plan) -> Simulation:
    outcomes = dict(plan.stored)
    try:
        if plan.missing:
            _run_missing(plan, outcomes)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(_what_was_kept(plan, len(outcomes))) from None
    setup, sizes = plan.setup, plan.sizes
    rows = [
        summarise([outcomes[Trial(int(count), run)] for run in range(plan.runs)], setup.measures)
        for count in sizes.m
    ]
    return Simulation(
        plan.model.to_dict() | sizes.scale.to_dict(),
        {"alpha": sizes.alpha, "m": sizes.m} | {name: [row[name] for row in rows] for name in rows[0]},
        {"seed": setup.seed, "runs": plan.runs, "test_size": setup.test_size},
    )


def _run_missing(plan: Plan, outcomes: Outcomes) -> None:
    setup, total = plan.setup, len(plan.stored) + len(plan.missing)
    counts = {trial.m for trial in plan.missing}
    seconds = {m: _limits.run_seconds(setup.model, setup.N, m, setup.test_size) for m in counts}
    if plan.store:
        plan.store.save({})  # A store that cannot be written fails now, not after the first run.
    work = sum(seconds[trial.m] for trial in plan.missing)
    if plan.scheduler is None and (minutes := work / (plan.jobs or 1) / 60) > 10:
        keep = "" if plan.store else " With a store, finished runs survive an interruption."
        warn(
            f"These runs, with m up to {max(counts):,}, will take of the order of {minutes:,.0f} minutes.{keep}"
        )
    with closing(_start(plan, seconds)) as stream, progress_bar(work, "simulate") as bar:
        for finished in stream:
            if finished and plan.store:
                plan.store.save(finished)
            outcomes.update(finished)
            bar.set_postfix_str(f"run {len(outcomes):,} of {total:,}", refresh=False)
            bar.update(min(sum(seconds[trial.m] for trial in finished), work - bar.n))


def _start(plan: Plan, seconds: dict[int, float]) -> Generator[Outcomes, None, None]:
    setup, batches = plan.setup, batched(plan.missing, seconds)
    if plan.scheduler is None:
        return run_locally(setup, batches, seconds, plan.jobs or 1)
    needed = _limits.run_bytes(setup.model, setup.N, max(seconds))
    return run_on_cluster(setup, batches, plan.scheduler, plan.jobs, needed)


def _what_was_kept(plan: Plan, finished: int) -> str:
    count = f"{finished:,} of {len(plan.stored) + len(plan.missing):,} runs"
    if plan.store is None:
        return f"{count} had finished and are lost. With --store FILE they are kept, and the command resumes."
    return f"{count} are kept in {plan.store.path}. Repeat the same command to resume."
