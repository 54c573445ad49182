"""Use a Python function as the bot."""
