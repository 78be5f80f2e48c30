"""Python, read through `ast` by an evaluator that follows constants and runs nothing."""
