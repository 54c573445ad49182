"""Reading YAML suites and llmeval.yaml."""
