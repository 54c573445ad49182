"""Read YAML suites and llmeval.yaml."""
