"""Call any provider that litellm supports."""
