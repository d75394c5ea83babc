"""Options that several commands share. Values are passed on as typed: the Python calls validate them."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from replica_solver.core._plugins import plugin_names

Command = TypeVar("Command", bound=Callable[..., Any])


def option(flag: str, metavar: str, description: str) -> Callable[[Command], Command]:
    """An option whose parameter keeps the flag's case, and is None unless it is given."""
    return click.option(flag, flag.lstrip("-").replace("-", "_"), metavar=metavar, help=description)


def bundle(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for each in reversed(options):
            command = each(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user gave, so that each default stands once, in the Python call."""
    return {name: value for name, value in options.items() if value is not None}


task_options = bundle(
    option(
        "--kernel",
        "NAME",
        f"{', '.join(plugin_names('replica_solver.model.kernels'))}; with arguments as in poly:0,0.5,0.5 "
        "and rbf:2.  [default: quadratic]",
    ),
    option("--teacher", "SHARES", "linear, quadratic, or the shares of levels 1,2,…  [default: quadratic]"),
    option("--teacher-weights", "KIND", "binary or gaussian.  [default: binary]"),
    option("--gap", "γ", "Inputs keep this distance from the teacher's boundary.  [default: 0]"),
    option("--flip", "P", "Probability that a label is flipped.  [default: 0]"),
    option("--noise", "S", "Standard deviation of noise on the teacher's field.  [default: 0]"),
    option("--spectrum", "FILE", "Gaussian features: a table of eigenvalue, multiplicity, share."),
)

learner_options = bundle(
    option(
        "--loss",
        "NAME",
        f"{', '.join(plugin_names('replica_solver.model.losses'))}; in curve also bayes.  [default: hard]",
    ),
    option("--C", "C", "Weight of the loss: a number, inf, or in curve best.  [default: 1]"),
    click.option("--regression", is_flag=True, help="Real-valued targets and the square loss."),
)

scale_options = bundle(
    option("--order", "L", "The scale: α = m/N^L.  [default: 1]"),
    option("--N", "N", "Input dimension.  [default: ∞ in theory, 201 in simulations]"),
)

size_options = bundle(
    option("--alpha", "LIST", "Values of α: 1,2,5 or START:STOP:COUNT or log:START:STOP:COUNT."),
    option("--m", "LIST", "Numbers of examples, in place of --alpha."),
    scale_options,
)

execution_options = bundle(
    option("--seed", "SEED", "Determines the result, whatever --jobs is.  [default: 0]"),
    option("--jobs", "COUNT", "Runs at a time.  [default: all cores]"),
    option("--store", "FILE", "Keep each finished run here, and resume from it."),
    option("--scheduler", "ADDRESS", "Run on this Dask cluster."),
)

run_options = bundle(
    option("--runs", "COUNT", "Independent runs per point.  [default: 50]"),
    option("--test-size", "COUNT", "Test inputs per run.  [default: 10000]"),
    execution_options,
)
