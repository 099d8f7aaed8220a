"""Trends of any tag, and the editor of calculated tags. Both serve studies and live projects."""
