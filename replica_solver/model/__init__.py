"""What is learnt, and by what: kernels, teachers, noise and losses."""
