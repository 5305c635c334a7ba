"""Spoken messages."""

from bot.voice.hearing import Voice

__all__ = ["Voice"]
