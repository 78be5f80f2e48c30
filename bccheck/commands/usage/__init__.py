"""Which operators a downstream project or a saved model uses, and how."""
