"""Demo records, icon and themes."""
