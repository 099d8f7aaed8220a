"""What opens beside the live trend."""
