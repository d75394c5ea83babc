"""scikit-learn estimators without a bias term, which know their own test error after one fit."""

from replica_solver.estimators._learning_curve import learning_curve
from replica_solver.estimators._machines import GPClassifier, GPRegressor, SVMClassifier

__all__ = ["GPClassifier", "GPRegressor", "SVMClassifier", "learning_curve"]

# A pickle names the class by this module, so private files may move.
GPClassifier.__module__ = GPRegressor.__module__ = SVMClassifier.__module__ = __name__
