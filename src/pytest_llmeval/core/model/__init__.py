"""Define the plain values and protocols that the other packages pass to each other."""
