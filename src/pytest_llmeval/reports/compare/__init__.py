"""What `llmeval compare` writes. Its page is with the other one, in `html/`."""
