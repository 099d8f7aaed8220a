"""Live operation: one connection feeds a sensor for each quality, with alarms and outputs."""
