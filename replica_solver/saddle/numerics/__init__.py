"""Quadrature, Newton's method, and the searches that need no first guess."""
