"""Read suite files and llmeval.yaml into cases."""
