"""Plumbing that knows nothing of operators: errors, limits, files and YAML."""
