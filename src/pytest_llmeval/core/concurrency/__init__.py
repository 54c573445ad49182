"""Run work on threads and event loops, retry it, and track what each item has started."""
