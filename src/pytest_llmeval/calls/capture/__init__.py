"""--llm-capture: the model calls inside the user's own code go through our cache and budget."""
