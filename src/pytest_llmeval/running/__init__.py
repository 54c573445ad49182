"""Case → record: the turn runner, conversations, sampling and experiments."""
