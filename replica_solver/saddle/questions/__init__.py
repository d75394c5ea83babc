"""Questions that take more than one solution, or other equations."""
