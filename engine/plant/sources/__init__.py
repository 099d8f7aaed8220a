"""Where live rows and lab results come from."""
