"""One file per experiment: `_two_scales.py` is `reproduce two-scales`, and defines `EXPERIMENT`."""
