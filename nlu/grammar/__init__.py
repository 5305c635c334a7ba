"""From tagged words to what one message says, without its context."""
