"""Turns what a user names into snapshots, by joining trees, sources and the parser."""
