"""The steps of a check and of a lint, from choosing the sides to the report."""
