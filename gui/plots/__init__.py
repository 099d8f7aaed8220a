"""Plots: each draws a frozen result."""
