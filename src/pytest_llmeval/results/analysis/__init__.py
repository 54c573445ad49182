"""Figures that are worked out from records."""
