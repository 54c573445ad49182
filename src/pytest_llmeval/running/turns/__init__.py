"""Play the turns of a case: one by one, with mocked tools, and as a conversation."""
