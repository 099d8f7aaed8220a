"""The headline and the trend, which a study and a live sensor share."""
