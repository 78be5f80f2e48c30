"""The rules on two sides. Importing a module registers its rules, in the order that they run."""

from bccheck.rules.changes import aliases, arguments, defaults, operators, returns, types

__all__ = ["aliases", "arguments", "defaults", "operators", "returns", "types"]
