"""Call servers that use OpenAI's protocol, with a light client of our own."""
