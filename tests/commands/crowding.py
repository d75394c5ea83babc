"""Where a figure's words cover its data, or each other."""

from itertools import combinations

import numpy as np


def _ink(ax):
    """Points in pixels along everything that is drawn."""
    paths = [(line.get_path(), line.get_transform(), line.get_linestyle() != "None") for line in ax.lines]
    paths += [(patch.get_path(), patch.get_transform(), True) for patch in ax.patches]
    paths += [(path, each.get_transform(), True) for each in ax.collections for path in each.get_paths()]
    ink = [np.empty((0, 2))]
    for path, transform, joined in paths:
        ink.append(corners := transform.transform(path.vertices))
        if joined:
            steps = np.linspace(0, 1, 4 + 400 // len(corners))[:, None, None]
            ink.append((corners[:-1] + steps * np.diff(corners, axis=0)).reshape(-1, 2))
    return np.concatenate(ink)


def _tick_labels(axis):
    low, high = sorted(axis.get_view_interval())
    ticks = axis.get_major_ticks() + axis.get_minor_ticks()
    shown = [tick.label1 for tick in ticks if low <= tick.get_loc() <= high]
    return [label for label in shown if label.get_visible() and label.get_text()]


def crowding(figure):
    """A sentence for each fault of a figure that has been drawn."""
    faults = []
    for number, ax in enumerate(figure.axes):
        ink, legend = _ink(ax), ax.get_legend()
        words = [*ax.texts, *([legend] if legend else [])]
        boxes = [each.get_window_extent().padded(-2) for each in words]
        faults += [
            f"panel {number}: {each} covers data"
            for each, box in zip(words, boxes, strict=True)
            if box.count_contains(ink[np.isfinite(ink).all(axis=1)])
        ]
        faults += [f"panel {number}: words cover words" for a, b in combinations(boxes, 2) if a.overlaps(b)]
    labels = [label for ax in figure.axes for label in (*_tick_labels(ax.xaxis), ax.title)]
    spaced = [(label.get_text(), label.get_window_extent().padded(4)) for label in labels]
    return faults + [
        f"{a} runs into {b}" for (a, one), (b, other) in combinations(spaced, 2) if one.overlaps(other)
    ]
