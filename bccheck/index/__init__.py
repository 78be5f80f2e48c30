"""Finds the files of a tree that hold facts, reads each once, and keeps the facts."""
