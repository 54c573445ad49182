"""Support pytest-xdist."""
