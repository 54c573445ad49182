"""Convert a chat log to a sheet of conversations."""
