"""Alarm conditions, alarm states and sampling advice."""
