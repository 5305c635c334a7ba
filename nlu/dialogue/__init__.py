"""From what was said, now and before, to steps or a question."""
