"""Installing Zhaoban, and making and checking a workspace."""
