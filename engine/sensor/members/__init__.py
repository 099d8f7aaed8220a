"""The other models inside the sensor, and their lab feedback."""
