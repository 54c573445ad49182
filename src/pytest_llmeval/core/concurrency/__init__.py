"""Threads, event loops and retries, and keeping track of what each item has started."""
