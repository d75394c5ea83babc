"""The replica equations on synthetic ensembles, their limits, the capacity and the Bayes bound."""
