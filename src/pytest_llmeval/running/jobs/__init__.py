"""Jobs: what one item runs."""
