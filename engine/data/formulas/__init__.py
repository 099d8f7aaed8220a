"""Calculated tags: formulas as typed, their functions, and the columns that they give."""
