"""Compute scores, confidence intervals and statistical tests."""
