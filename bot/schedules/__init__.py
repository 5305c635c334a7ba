"""Schedules in the chat and over HTTP."""
