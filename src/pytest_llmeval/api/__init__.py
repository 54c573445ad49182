"""What Python users hold: `LLM`, a chat, the judge, reprompting and `run_experiment`."""
