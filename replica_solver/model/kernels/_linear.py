"""k(z) = z: the perceptron."""

from replica_solver.model.kernels._poly import PolynomialKernel

KERNEL = PolynomialKernel("linear", (0.0, 1.0))
