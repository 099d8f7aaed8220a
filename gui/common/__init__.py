"""The worker thread, the theme and small widgets."""
