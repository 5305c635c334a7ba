"""Reading pages and feeds."""
