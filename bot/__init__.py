"""Channels, the inbox and outbox, conversations and the HTTP API."""
