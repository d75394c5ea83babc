"""k(z) = (z + z²)/2: Eq. (7) of Opper's chapter."""

from replica_solver.model.kernels._poly import PolynomialKernel

KERNEL = PolynomialKernel("quadratic", (0.0, 0.5, 0.5))
