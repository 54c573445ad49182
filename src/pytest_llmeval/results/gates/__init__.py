"""The gates: verdicts on many records at once."""
