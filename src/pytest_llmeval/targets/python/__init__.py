"""A Python function as the bot."""
