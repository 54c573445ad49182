"""The baseline: its file, and how a run compares with it."""
