"""Any HTTP endpoint as the bot."""
