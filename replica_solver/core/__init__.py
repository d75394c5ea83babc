"""What every layer shares: errors, checks, results, compilation and the figure style."""
