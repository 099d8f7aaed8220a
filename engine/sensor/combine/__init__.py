"""From the members' estimates to one estimate, its band and its status."""
