"""One thin module a command. The only place that reads the clock or the environment."""
