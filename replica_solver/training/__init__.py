"""Exact trainers for kernel machines without a bias. They know nothing of teachers or theory."""
