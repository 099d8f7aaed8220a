"""Questions about an estimate: why it moved, and what if a tag did."""
