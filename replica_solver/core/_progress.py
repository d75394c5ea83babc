"""A progress bar with the time left: on standard error, only on a terminal, and only for long work."""

from typing import Any


def progress_bar(total: float, description: str) -> Any:
    """A context manager with `.update(work_done)`. Work may be in any unit, so only its share is shown."""
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}"
    return tqdm(
        total=total, desc=description, bar_format=layout, disable=None, delay=1.0, leave=False, smoothing=0.05
    )
