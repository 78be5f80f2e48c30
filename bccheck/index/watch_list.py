"""What the facts of one commit rest on, so that a change to nothing else needs no scan.

This is the one shortcut past reading both whole trees, and it judges file by file. A change is
skipped if no reading opened or looked for any of its files, and if none of them has a marker, a
helper's name or a use of one of the tree's operators, before or after.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, NamedTuple

from bccheck.common import cache_files
from bccheck.common.errors import BccheckError
from bccheck.index.cache import ANYWHERE, cache_name
from bccheck.readers.markers import language_of, may_declare, may_use, words_of
from bccheck.readers.text import decode

if TYPE_CHECKING:
    from bccheck.trees.changes import Changes

_MOST_FILES = 300
"""Past this many, a scan is the quicker way, as it knows most contents already."""


class WatchList(NamedTuple):
    commit: str
    paths: list[str]
    """The files that readings rest on, or looked for in vain."""
    words: list[str]
    """The names of helpers and aliases."""
    names: list[str]
    """The names of the tree's operators, which count in a file that may use operators."""

    def is_untouched_by(self, changes: Changes) -> bool:
        paths, words = set(self.paths), {word.encode() for word in self.words}
        names = {name.encode() for name in self.names}
        if changes.has_changed_link or not paths.isdisjoint(changes.paths):
            return False
        sources = [(path, language) for path in changes.paths if (language := language_of(path))]
        if len(sources) > _MOST_FILES:
            return False
        for path, language in sources:
            versions = changes.old.peek(path), changes.new.peek(path)
            # An `__init__.py` decides whether a folder named `dist` is a package.
            name = path.rpartition("/")[2]
            if None in versions and (name == "__init__.py" or ANYWHERE + name in paths):
                return False
            try:
                texts = [decode(data, path) for data in versions if data]
            except BccheckError:
                return False
            for text in texts:
                present = words_of(text)
                if may_declare(text, language) or words & present:
                    return False
                if names & present and may_use(text, language):
                    return False
        return True


def load_watch_list(key: str) -> WatchList | None:
    """`key` is any text that differs where the project or the way to read it does."""
    payload = cache_files.load(cache_name("watched", key))
    return WatchList(*json.loads(payload)) if payload else None


def store_watch_list(key: str, watch_list: WatchList) -> None:
    cache_files.store(cache_name("watched", key), json.dumps(watch_list).encode())
