"""What the engineer chose: source, outputs, limits and alarm rules."""
