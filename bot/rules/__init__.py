"""The routes, cards and notices of events and rules."""
