"""`python -m replica_solver`."""

from replica_solver.cli._main import main

if __name__ == "__main__":
    main()
