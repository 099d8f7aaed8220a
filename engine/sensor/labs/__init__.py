"""Screens lab results, and keeps the accepted ones as training samples."""
