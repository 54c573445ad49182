"""Turn suites and tests into pytest items, one for each model."""
