"""The causal walk: features, lab feedback, blend, band and status."""
