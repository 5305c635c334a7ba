"""The pytest fixture for plugins."""
