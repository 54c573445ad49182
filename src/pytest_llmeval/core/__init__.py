"""Define the plain values, errors and protocols that all other packages use. This package imports none of them."""
