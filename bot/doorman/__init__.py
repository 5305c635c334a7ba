"""Who gets in: pairing the first admin, and asking the admins about unknown people and groups."""
