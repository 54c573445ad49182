"""Use any HTTP endpoint as the bot."""
