"""Regression methods, one to a file. They know nothing of time stamps or labs in transit."""
