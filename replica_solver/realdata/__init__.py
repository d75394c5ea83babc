"""A learner on a pool of rows: predicted in theory/, and trained in fits/."""
