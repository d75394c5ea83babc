"""Where the field equations are known to miss. The thresholds are drawn round the cases that were measured."""

from replica_solver.model._learner import Learner
from replica_solver.model._row_kernels import usual_width, width_of
from replica_solver.realdata._caveats import NOT_A_TEST, TOO_LOW, DataCaveat
from replica_solver.realdata._intercept import too_few_rows
from replica_solver.realdata._kinds import kind_of
from replica_solver.realdata._pool import PAPER, Pool
from replica_solver.realdata.theory._equations import FieldSolution
from replica_solver.realdata.theory._pool_theory import PoolTheory


def out_of_reach(pool: Pool) -> str:
    """Why the equations do not describe this pool, or nothing."""
    if pool.groups is not None:
        return "The theory draws single rows, not groups"
    return "The theory covers two classes" * (pool.classes > 2)


def known_misses(pool: Pool, learner: Learner, scheme: str, m: int) -> list[DataCaveat]:
    """Those that can be told before the equations are solved."""
    found = [NOT_A_TEST] * (scheme == PAPER) + kind_of(learner).misses(pool, m) + too_few_rows(learner, m)
    l2 = width_of(learner.kernel, pool.X.shape[1])
    if l2 is not None and l2 <= usual_width(pool.X) / 4 * (1 + 1e-9):
        found.append(DataCaveat("a narrow kernel", f"For a kernel as narrow as l2 = {l2:g}, {TOO_LOW}"))
    linear = len(learner.kernel.coefficients or ()) == 2
    if linear and 0.7 <= m / pool.X.shape[1] <= 2.2 and learner.C * pool.size(learner.kernel) >= 30:
        note = (
            "With about as many rows as features, and little regularisation, the error varies so much between "
            "training sets that the theory can miss its mean; compare with resampling (check)."
        )
        found.append(DataCaveat("about as many rows as features", note))
    return found


def doubts_about(theory: PoolTheory, m: int, solution: FieldSolution) -> list[DataCaveat]:
    """The solution is the one that the theory gave last."""
    known = known_misses(theory.pool, theory.learner, theory.scheme, m)
    return known + _swinging_constant(solution) + theory.rank_caveats(m)


def _swinging_constant(solution: FieldSolution) -> list[DataCaveat]:
    """Where the chance excess of one class moves all predictions together, by much of their variance."""
    sites = solution.equations.sites
    if not sites.pool.classes:
        return []
    shares = sites.counts * sites.weights / (sites.counts @ sites.weights)
    common = float(solution.sources.lam @ solution.response.transposed(shares) ** 2)
    return kind_of(sites.learner).swings(common / (float(shares @ solution.fields.V) or 1.0), common)
