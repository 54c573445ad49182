"""Turn a case into a record, using the turn runner, conversations, sampling and experiments."""
