"""Learning curves, error estimates and model selection for your own table.

Every call takes a `source`: a file, "-" for standard input, "sklearn:NAME", a DataFrame, or an array with its
targets `y`. The options of `load` say how to read it. Features are z-scored, and errors are in the target's
units. These options set the machine:

learner: `gp` or `svm`; by default an SVM for two classes, and a GP for a quantity.
kernel: `rbf` is exp(−‖x − x′‖²/l2). The others of `replica_solver.Model` have N = features.
l2: the width of `rbf`; twice the number of features by default.
sigma2: a GP's noise variance, of the standardised target; 0.1 by default.
C: an SVM's weight of the loss; 1 by default, and inf for the hard margin.
"""

from replica_solver.api._dataset import Dataset, load, show
from replica_solver.realdata._curve import DataCurve, curve
from replica_solver.realdata._estimate import Estimate, estimate
from replica_solver.realdata._margin import Margin, margin
from replica_solver.realdata._relation import Relation, relation
from replica_solver.realdata._rows import FreeEnergy, RowFields, free_energy, rows
from replica_solver.realdata._select import Selection, select

__all__ = [
    "DataCurve",
    "Dataset",
    "Estimate",
    "FreeEnergy",
    "Margin",
    "Relation",
    "RowFields",
    "Selection",
    "curve",
    "estimate",
    "free_energy",
    "load",
    "margin",
    "relation",
    "rows",
    "select",
    "show",
]
