"""Where a machine lacks an intercept that would help."""

from replica_solver.api.data._request import Request
from replica_solver.core._errors import warn
from replica_solver.core._types import FloatArray

_FAR_FROM_ZERO = 3.0  # standard deviations of the target


def missing_intercept(request: Request) -> list[str]:
    """The option to try. A quantity is centred, and needs none."""
    return ["--intercept"] * (request.pool.classes > 0 and not request.learner.intercept)


def advise_on_the_origin(request: Request, unequal_classes: bool) -> None:
    terms = request.learner.kernel.coefficients
    through_origin = terms is not None and not any(terms[::2])
    if missing_intercept(request) and through_origin and (unequal_classes or request.pool.classes > 2):
        warn("This kernel has no constant, so its boundary passes through the origin. Try --intercept.")


def advise_on_raw_targets(targets: FloatArray, fit_intercept: bool) -> None:
    """For an estimator, which does not centre them."""
    if not fit_intercept and abs(targets.mean()) > _FAR_FROM_ZERO * targets.std():
        warn(
            f"The target's mean, {targets.mean():.3g}, is far from 0 for its spread of {targets.std():.3g}, "
            "and the machine pulls its predictions towards 0. Give fit_intercept=True."
        )
