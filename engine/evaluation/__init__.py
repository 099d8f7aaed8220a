"""Metrics, protocols and diagnostics."""
