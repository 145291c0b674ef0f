"""Numerical kernels that know nothing of MDPs."""
