"""Finds the definitions of ATen's kernels by name.

They lie in a thousand large files, and torchgen fixes their form. So only their heads are read, by
pattern, with no macros and no headers.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Set

from bccheck.model.location import Location
from bccheck.model.signatures import CppKernel
from bccheck.readers.cpp.builds import builds_of
from bccheck.readers.cpp.kernels import kernel_with
from bccheck.readers.cpp.lexer import lex
from bccheck.readers.cpp.names import Names
from bccheck.readers.cpp.preprocessor import Unit
from bccheck.readers.cpp.signatures import Signatures, Unresolved
from bccheck.readers.cpp.types import Place
from bccheck.readers.project import Project, SourceFile

# A comment may hold any character, and a default or an attribute may hold brackets.
_PARAMETERS = re.compile(r"\s*\((?:[^(){};#/]|//.*\n|/\*[^*]*\*/|\([^()]*\)|\{\})*\)(?=\s*\{)")
_RETURN_TYPE = re.compile(r"(?:^|\n) {0,4}((?:::|\w)[\w:<>,&* ]*[\w>&](?:[ \n&]+))\Z")
_NO_KERNEL = re.compile(r"\b(?:static|inline|return|else|__\w+__)\b")
_LONGEST_RETURN_TYPE = 300


def definitions_in(
    file: SourceFile, names: Set[str], project: Project
) -> Iterator[tuple[str, Location, CppKernel]]:
    text = file.text
    signatures = None
    for name in sorted(names):
        for match in re.finditer(name, text):
            start, end = match.span()
            parameters = _PARAMETERS.match(text, end)
            before = text[max(0, start - _LONGEST_RETURN_TYPE) : start]
            returns = parameters and _RETURN_TYPE.search(before)
            if not parameters or not returns or _NO_KERNEL.search(returns[1]):
                continue
            if signatures is None:
                unit = Unit(SourceFile(file.path, ""), {}, project)
                signatures = Signatures(Names(next(builds_of(unit, {}))))
            try:
                signature = signatures.of_type(lex(returns[1] + parameters[0]), Place(()))
            except Unresolved:
                continue
            line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
            location = Location(file.path, line).spanning(column, line, column + len(name))
            kernel = kernel_with(signature, f"`{name}`")
            yield name, location, kernel._replace(takes_symint="_symint" in name, is_native=True)
