"""scikit-learn estimators that know their own test error, and a quick `learning_curve` for scikit-learn's too."""

from replica_solver.estimators._learning_curve import learning_curve
from replica_solver.estimators._machines import GPClassifier, GPRegressor, SVMClassifier, SVMRegressor

__all__ = ["GPClassifier", "GPRegressor", "SVMClassifier", "SVMRegressor", "learning_curve"]

# A pickle names the class by this module, so private files may move.
GPClassifier.__module__ = GPRegressor.__module__ = __name__
SVMClassifier.__module__ = SVMRegressor.__module__ = __name__
