"""From characters to tagged words."""
