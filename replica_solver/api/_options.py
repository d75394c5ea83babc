"""The options that several calls share, each described once. `--help` reads them too, so nothing is imported."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from replica_solver.api._sweep_axes import Axis
    from replica_solver.core._checks import NumberList
    from replica_solver.core._types import FileName
    from replica_solver.model._kernel import KernelLike
    from replica_solver.model._link import LinkLike
    from replica_solver.model._loss import LossLike


class TaskOptions(TypedDict, total=False):
    """What decides whether data are separable: the task, and the functions that the machine has."""

    kernel: KernelLike | None
    """The kernel k(z) of z = x·x′/N: linear, quadratic, poly:c0,c1,…, rbf:W, relu or relu-ntk. In Python also
    any function of z. Default: "quadratic"."""
    teacher: NumberList | None
    """How the variance of the teacher's field u is shared among the degrees 1, 2, …: linear, quadratic (half
    and half), or shares such as 0.4,0.3,0.3. Clusters have a linear teacher. Default: "quadratic"."""
    teacher_weights: str | None
    """binary (±1) or gaussian. The loss bayes takes gaussian. Default: "binary"."""
    inputs: str | None
    """Where the inputs lie: cube (N signs), sphere or gaussian. Default: "cube"."""
    spectrum: Any
    """Gaussian features in place of inputs, kernel and teacher: a table with the columns eigenvalue,
    multiplicity and share. In Python also such rows."""
    link: LinkLike | None
    """Labels depend on link(u): identity, relu, abs, tanh or hermite:c0,c1,… In Python also any function of
    u. Default: "identity"."""
    threshold: float | None
    """The label is +1 where link(u) exceeds this threshold θ. Default: 0."""
    gap: float | None
    """Only inputs whose field u is further than this from the threshold occur. Default: 0."""
    noise: float | None
    """The standard deviation of Gaussian noise that is added to link(u). Default: 0."""
    slope: float | None
    """Logistic labels with this slope β, in place of noise: P(y = 1) = 1/(1 + exp(−β·(link(u) − θ)))."""
    flip: float | None
    """The probability that a label is flipped. Default: 0."""
    separation: float | None
    """Two Gaussian clusters, whose centres lie this far from the origin on either side. It needs Gaussian
    inputs or a spectrum."""
    positive_fraction: float | None
    """The share of the cluster with the label +1. Default: 0.5."""
    intercept: bool | None
    """Give the machine a free constant that is not penalised, as scikit-learn does. Default: False."""


class LearnerOptions(TypedDict, total=False):
    """What the machine minimises, and the real targets that change it."""

    loss: LossLike | None
    """hard, hinge, squared-hinge, square or logistic. Regression takes square (its default), huber:δ, absolute
    or epsilon-insensitive:ε. In the theory, bayes is the lowest error that any learner can reach. In Python
    also a Loss. Default: "hard"."""
    C: float | str | None
    """The weight of the loss against ½‖f‖²: a number or inf. In the theory, best finds the C with the lowest
    error. Default: 1."""
    class_weight: float | str | None
    """The factor of C for the class +1, or balanced as in scikit-learn. Default: 1."""
    regression: bool | None
    """The target is link(u) plus noise, and errors are mean squares. Default: False."""
    outliers: float | None
    """In regression, the share of targets that have the outlier noise. Default: 0."""
    outlier_noise: float | None
    """The standard deviation of the outliers' noise."""


class ModelOptions(TaskOptions, LearnerOptions, total=False):
    """The keywords of `Model`. None stands for the default."""


class SizeOptions(TypedDict, total=False):
    alpha: NumberList | None
    """The sample sizes as α = m/N^order: 1,2,5 or START:STOP:COUNT or log:START:STOP:COUNT. Default: a few
    values."""
    m: NumberList | None
    """The sample sizes as numbers of examples, in place of alpha."""
    N: int | None
    """The number of inputs. Default: the limit N → ∞ in the theory, and 201 in a simulation."""
    order: int | None
    """The power of N in α = m/N^order. Default: 1."""


class ExecutionOptions(TypedDict, total=False):
    seed: int
    """Determines all random draws, whatever the number of jobs. Default: 0."""
    jobs: int | None
    """The number of runs at a time. Default: all cores, or fewer if memory is short."""
    store: FileName | None
    """An SQLite file that keeps each finished run. The same call resumes from it."""
    scheduler: str | None
    """The address of a Dask cluster that does the runs."""


class RunOptions(ExecutionOptions, total=False):
    runs: int
    """The number of independent runs at each size. Default: 50."""
    test_size: int
    """The number of test inputs in each run. Default: 10000."""


class SweepOptions(TypedDict, total=False):
    x: Axis
    """What varies, as NAME=LIST. NAME is any option of the task, the learner or the size. Or it is a number
    inside one: width (of rbf), coefficient_L (of z^L in a polynomial kernel), kernel_share_L (that
    coefficient's share of their sum) or share_L (the teacher's share of degree L). The other degrees take the
    rest of a share. Semicolons divide values that hold commas: teacher=1,1;1,3."""
    y: Axis | None
    """A second parameter that varies."""
    target_error: float | None
    """In place of a sample size: find the smallest one with this error."""
