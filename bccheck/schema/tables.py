"""The LALR tables, built from the grammar or loaded from the user's private cache."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import zlib
from functools import cache
from typing import TYPE_CHECKING

from bccheck.common import cache_files

if TYPE_CHECKING:
    from lark import Lark


@cache
def grammar() -> Lark:
    import lark

    with open(os.path.join(os.path.dirname(__file__), "grammar.lark"), "rb") as file:
        source = file.read()
    name = f"grammar-{zlib.crc32(source):08x}-lark{lark.__version__}-{sys.implementation.cache_tag}"
    saved = cache_files.load(name)
    if saved is not None:
        with contextlib.suppress(Exception):  # Whatever is wrong with it, a rebuild mends it.
            return lark.Lark.load(io.BytesIO(saved))
    # The contextual lexer would compile a pattern for each parser state, on every run.
    starts = ["schema", "type", "default"]
    built = lark.Lark(source.decode(), parser="lalr", lexer="basic", start=starts)
    buffer = io.BytesIO()
    built.save(buffer)
    cache_files.store(name, buffer.getvalue())
    return built
