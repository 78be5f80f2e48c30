"""The schema language: grammar, model, printer and subtyping. Knows nothing of inputs."""
