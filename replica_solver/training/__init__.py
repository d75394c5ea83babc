"""Exact trainers for kernel machines. They know nothing of teachers or theory. `_solve.solve` is the way in."""
