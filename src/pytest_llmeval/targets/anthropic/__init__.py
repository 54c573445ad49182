"""Anthropic's Messages protocol, with a light client of our own."""
