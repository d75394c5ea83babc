"""Real training on a pool: one fit with its left-out predictions, resampling, and selection."""
