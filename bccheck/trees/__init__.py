"""Directories, revisions and the index. The only caller of git, and it never writes there."""
