"""Reports: the sign-off, the monthly check and the shift handover, each one HTML page."""
