"""Answers where the equations have no finite solution."""
