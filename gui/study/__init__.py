"""The study of a record: its data, its model, and the comparison of models."""
