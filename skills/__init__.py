"""The contract that skills are written against, and the built-in skills."""
