"""What the grammar has made of each type and default, kept from one run to the next.

Projects share nearly all of their types and defaults, so most runs then need not load the grammar.
"""

from __future__ import annotations

import contextlib
import os
import pickle
from functools import cache

from bccheck.common import cache_files, limits
from bccheck.schema.dialect import Dialect
from bccheck.schema.model import Argument

Pieces = dict[tuple[str, str | None, Dialect], Argument | None]
"""For a type, with or without a default, a nameless argument, or None if it does not parse."""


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
