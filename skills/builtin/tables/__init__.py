"""What the data and report skills are made of. Imported only inside a call, since it loads polars."""
