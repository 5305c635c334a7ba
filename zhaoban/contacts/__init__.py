"""`zhaoban contacts` and `zhaoban pair`."""
