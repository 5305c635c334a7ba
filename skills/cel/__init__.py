"""CEL as people write it, the same in plans, rules and declared skills."""
