"""Words to plan."""
