"""The platforms that people talk to the bot through."""
