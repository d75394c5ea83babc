"""Field equations, estimators and margins on a pool of rows."""
