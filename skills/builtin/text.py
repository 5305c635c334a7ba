"""Judging, summarising and writing text."""
