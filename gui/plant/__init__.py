"""The live sensor in the window: the operator's screen, and starting and stopping it."""
