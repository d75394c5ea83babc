"""How a machine is judged: one file for labels, and one for real targets."""
