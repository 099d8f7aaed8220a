"""The dialog in which a live sensor is wired to the plant."""
