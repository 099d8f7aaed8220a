"""The Data view: what was understood of a file, to be checked and corrected."""
