"""Each tag's gain on the quality, and the moves that are advised from those gains."""
