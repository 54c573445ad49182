"""Plain values and protocols that the other packages hand to each other."""
