"""How good a result is, and how sure we can be of that."""
