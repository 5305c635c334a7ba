"""Working a site through Chromium."""
