"""Ask, detect violations, and ask again with feedback."""
