"""Making a plugin and trying it out: `zhaoban skill`, and what stands behind the pytest fixture."""
