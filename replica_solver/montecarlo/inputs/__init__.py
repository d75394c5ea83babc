"""One sampler for each kind of input: a random teacher, examples, and the overlaps of a trained machine."""
