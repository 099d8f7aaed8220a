"""Typed messages, and the one handler that answers them for the window."""
