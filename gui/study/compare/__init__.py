"""The Compare view, and the figures that it shares with the report."""
