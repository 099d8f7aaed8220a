"""Judges and filters the process tags. Nothing here depends on a lab result."""
