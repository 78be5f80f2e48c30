"""Every rule. Importing a module registers its rules, in the order that they run."""

from bccheck.compare.rule import RULES
from bccheck.compare.rules import aliases, arguments, defaults, operators, returns, types

__all__ = ["RULES", "aliases", "arguments", "defaults", "operators", "returns", "types"]
