"""What a header gives to the files that include it, found without lexing it."""

import re

_INCLUDE = r'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)'
_DEFINE = r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\n|[^\n])*)"
_CONSTANT = r'\b(\w+) *(?:\[ *\] *)?=\s*((?:"(?:[^"\\\n]|\\.)*"\s*)+);'


def included_by(text: str) -> list[str]:
    return re.findall(_INCLUDE, text)


def definitions_in(text: str) -> list[tuple[str, str]]:
    """Each macro's name with what follows it. A constant that holds a schema counts as one."""
    constants = re.findall(_CONSTANT, text) if "->" in text else []
    schemas = [(name, f" {literals}") for name, literals in constants if "->" in literals]
    return re.findall(_DEFINE, text) + schemas
