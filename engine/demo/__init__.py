"""Our own simulated plants."""
