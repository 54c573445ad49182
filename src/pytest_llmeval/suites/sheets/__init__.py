"""Decide what the columns and cells of a sheet mean."""
