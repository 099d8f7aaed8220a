"""From plant files to a Record."""
