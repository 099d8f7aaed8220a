"""What is saved in a `.tuyere` file."""
