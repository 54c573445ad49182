"""Start cases before their turn, where that cannot change their result."""
