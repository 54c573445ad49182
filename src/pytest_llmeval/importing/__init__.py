"""Turn another tool's files into ordinary suites. Only `llmeval import` uses this package."""
