"""Panels: each shows a frozen result and emits what the user asked for."""
