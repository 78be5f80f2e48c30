"""The plain, immutable data that every other part passes around."""
