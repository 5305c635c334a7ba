"""Speech to text. Heavy libraries are imported on first use, since every node loads this package."""
