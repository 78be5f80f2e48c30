"""Finds and parses the project's own modules."""

from __future__ import annotations

import ast
import posixpath
import sys
import warnings
from collections.abc import Iterator
from functools import lru_cache

from bccheck.sources.schema_text import folders_above

_NEVER_THE_PROJECTS = frozenset(
    {*sys.stdlib_module_names, "torch", "triton", "numpy", "typing_extensions"}
)


@lru_cache(maxsize=64)
def parse_module(text: str) -> ast.Module:
    """Raises SyntaxError."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error) or "it nests too deeply") from None


def candidates(dotted: str, importer: str) -> Iterator[tuple[str, list[str]]]:
    """The files that `dotted` may start in, the likeliest first, each with the names left over."""
    parts = dotted.lstrip(".").split(".")
    level = len(dotted) - len(dotted.lstrip("."))
    if level:
        roots = [(posixpath.join(posixpath.dirname(importer), *[".."] * (level - 1)), 0)]
    elif parts[0] in _NEVER_THE_PROJECTS or not importer:
        return
    else:
        folders = folders_above(importer)
        roots = [(posixpath.join(folder, src), 0) for folder in folders for src in ("", "src")]
        # A repository's top may itself be the package, as ExecuTorch's is.
        roots += [(folder, 1) for folder in folders if len(parts) > 2 and ".." not in folder]
    for length in range(len(parts), -1 if level else 0, -1):
        for root, start in roots:
            if length > start or level:
                stem = posixpath.normpath(posixpath.join(root, *parts[start:length]))
                yield from [(f"{stem}.py", parts[length:])] * (length > 0)
                yield posixpath.normpath(f"{stem}/__init__.py"), parts[length:]
