"""A node: real RQ workers whose skills run in warm child processes. Nothing here forks or is Unix-only."""
