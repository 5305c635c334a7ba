"""Skills from outside the product: files in `plugins/`, installed packages, and what zhaoban.toml declares."""
