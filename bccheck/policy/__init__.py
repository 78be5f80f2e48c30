"""Profiles, allowlist and config: what a project makes of what the rules found."""
