"""Patterns in which only `*` is special."""

from fnmatch import fnmatchcase


def matches(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return pattern == name
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))
