"""What is in a table, and which of its columns cannot be trusted."""
