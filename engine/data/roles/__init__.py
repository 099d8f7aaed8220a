"""What each column is: the target, a live tag, another lab result or a grade."""
