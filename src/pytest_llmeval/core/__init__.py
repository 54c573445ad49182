"""Plain values, errors and protocols. Imports nothing else of ours."""
