"""The skills that read pages and feeds."""
