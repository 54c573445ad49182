"""Provide the Python API: `LLM`, chats, the judge, reprompting and `run_experiment`."""
