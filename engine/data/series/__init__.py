"""From a table to one timed series for each tag, with its gaps marked."""
