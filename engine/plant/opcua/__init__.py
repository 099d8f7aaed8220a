"""OPC UA on asyncua, which is slow to load: import these modules only when they are needed."""
