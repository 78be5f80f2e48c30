"""Pairs old with new once, then runs small pure rules on each pair."""
