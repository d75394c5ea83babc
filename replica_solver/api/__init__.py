"""The Python calls behind the commands on synthetic ensembles."""
