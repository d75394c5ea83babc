"""Named experiments: a figure, its table, and claims that are checked by numbers."""
