"""Finds the answer that a reply gives, with no judge."""
