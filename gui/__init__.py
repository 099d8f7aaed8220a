"""The window. It draws what the engine computes."""
