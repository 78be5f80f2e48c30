"""Saved models, read as zip, JSON, text and FlatBuffers. Nothing is unpickled or loaded."""
