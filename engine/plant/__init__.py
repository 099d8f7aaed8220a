"""Live operation: sources, outputs, alarms and saved sensors."""
