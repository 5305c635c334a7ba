"""Record, evaluate, act."""
