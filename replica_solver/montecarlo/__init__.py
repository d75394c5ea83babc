"""Drawing tasks, running trials and keeping their results."""
