"""The calls and results of `replica_solver.data`."""
