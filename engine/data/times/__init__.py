"""From a table's date and clock columns to a time for each row."""
