"""The grammar's tables, and what it made of each type and default, kept between runs.

Projects share nearly all of their types and defaults, so most runs need not load the grammar.
"""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import sys
import zlib
from functools import cache
from typing import TYPE_CHECKING, Any

from bccheck.common import cache_files, limits
from bccheck.schema.dialect import Dialect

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


Pieces = dict[tuple[str, str | None, Dialect] | str, Any]
"""For a type, with or without a default, a nameless argument, or None if it does not parse.

For the text of a schema that cannot be cut into pieces, that schema.
"""


@cache
def known() -> Pieces:
    name = f"pieces-{cache_files.stamp_of(os.path.dirname(__file__))}"
    pieces: Pieces = {}
    if saved := cache_files.load(name):
        with contextlib.suppress(Exception):  # Whatever is wrong with it, the grammar is asked.
            pieces = dict(pickle.loads(saved))
    stored = len(pieces)

    def payload() -> bytes | None:
        newest = list(pieces.items())[-limits.CACHED_PIECES :]
        return pickle.dumps(dict(newest)) if len(pieces) > stored else None

    cache_files.store_later(name, payload)
    return pieces
