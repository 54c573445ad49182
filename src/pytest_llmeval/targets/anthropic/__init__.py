"""Call Anthropic's Messages API with a light client of our own."""
