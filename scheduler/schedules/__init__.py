"""Plans that start at set times."""
