"""Backups, retention, metrics and the disk."""
