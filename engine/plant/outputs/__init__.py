"""Where the estimate goes, beside the screen."""
