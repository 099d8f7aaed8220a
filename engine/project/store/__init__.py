"""The SQLite file: rows, lab results, estimates, alarms and the log."""
