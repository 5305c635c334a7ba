"""Plans, their gate, their state and the nodes that carry them out."""
