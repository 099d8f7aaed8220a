"""The dynamic Gaussian process, and its refits."""
