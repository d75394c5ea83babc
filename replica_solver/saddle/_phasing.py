"""Where one approximation takes over from another, no result may jump."""

from typing import Any

import numpy as np


def phased_in(value: Any, start: float, end: float) -> Any:
    """From 0 at the start to 1 at the end, without a kink. NaN gives 0."""
    share = np.clip((np.nan_to_num(value) - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)
