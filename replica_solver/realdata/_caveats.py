"""Why a number may be off: a few words to stand beside it, and a note that says what to do."""

from collections.abc import Iterable
from typing import NamedTuple

from replica_solver.core._errors import warn


class DataCaveat(NamedTuple):
    words: str
    note: str
    grave: bool = False  # The theory may be off by ten points or more.


TOO_LOW = "the theory tends to underestimate the error; compare with resampling (check)."
STIFF_CONFLICTS = (
    "Many rows share their features with rows of the other class. At this C the theory then fails"
)
_EXCESS = "the chance excess of one class in the training set moves all predictions together"

NOT_A_TEST = DataCaveat(
    "not a test error",
    "The paper's scheme tests on the training rows too. Its error is not a test error, and is too low.",
)
FEW_ROWS_CARRY = DataCaveat(
    "a few rows carry the error",
    "A few rows carry much of the error, so another table like this one could give a value outside the band. "
    "The metric absolute, or the logarithm of a skewed target, is steadier.",
)
SKEWED_TARGET = DataCaveat(
    "a skewed target",
    "The target is skewed, and a table of this size may lack its most extreme rows. The true error then lies above "
    "the band. The logarithm of the target is steadier.",
)
LOOSE_INTERCEPT = DataCaveat(
    "no row fixes the intercept",
    "With balanced weights and so small a C, no row lies on the margin, and a whole interval of intercepts is "
    "optimal. This result is for its middle. scikit-learn's SVC may take an end, and then errs far more. Raise C.",
)
BOTH_LABELS = DataCaveat(
    "inputs carry both labels", f"{STIFF_CONFLICTS}, by several points of error. Resample, or take a GP."
)
SWINGS = DataCaveat(
    "the machine's constant swings",
    f"At so small a C, or with so wide a kernel, {_EXCESS}, and the theory can be off by ten points or more. "
    "Take --method auto.",
    grave=True,
)
SWAYS = DataCaveat(
    "the intercept sways",
    f"With so few rows, {_EXCESS}, and the theory's error can be up to 3 points too low. Take --method auto.",
)
FEW_GROUPS = DataCaveat(
    "few groups",
    "With fewer than five groups the band is little more than a guess. More groups would mend that.",
)
LEAKED_MEAN = DataCaveat(
    "the mean knows the left-out group",
    "The target is centred on all rows, and single groups move its mean, so the error may be too low. "
    "With --intercept each training set finds its own mean.",
)
CHOSEN_HERE = DataCaveat(
    "too hopeful if the machine was chosen on this table",
    "If the width and the regularisation were chosen on this table, they suit its rows by chance too, and the "
    "curve falls too steeply at its end. Past the table, expect the upper half of the band.",
)


def caveat_words(caveats: Iterable[DataCaveat]) -> str:
    return "; ".join(dict.fromkeys(caveat.words for caveat in caveats))


def warn_of(caveats: Iterable[DataCaveat]) -> None:
    """One note for each kind, which is that of the first."""
    notes: dict[str, str] = {}
    for caveat in caveats:
        notes.setdefault(caveat.words, caveat.note)
    for note in notes.values():
        warn(note)
