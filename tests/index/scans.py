"""Scans of trees that are only in memory."""

import contextlib
import os

from bccheck.index.run import Index
from bccheck.index.selection import Selection
from bccheck.readers.options import SourceOptions
from bccheck.trees.tree import Listing, blob_id

PLAIN = SourceOptions()
HELPER = "import torch\ndef add(name):\n  torch.library.define(name, '() -> int')\n"
ALIAS = "import torch\nrun = torch.ops.demo.scan\n"


class MemoryTree:
    """As a revision, it knows each file's id. With `unlisted` files it is more like a directory."""

    top = "project"

    def __init__(self, files, unlisted=None):
        self._listed, self._is_whole = sorted(files), unlisted is None
        self._files = {
            path: data.encode() if isinstance(data, str) else data
            for path, data in (files | (unlisted or {})).items()
        }
        self.opened, self.prefetched = [], []

    def listing(self):
        return Listing(self._listed, [])

    def read(self, path):
        self.opened.append(path)
        return self._files.get(path)

    def content_id(self, path):
        return None if self._files.get(path) is None else blob_id(self._files[path])

    def content_ids(self, paths):
        return {path: found for path in paths if (found := self.content_id(path))}

    def links(self):
        return {} if self._is_whole else None

    def real_path(self, path):
        return path

    def prefetch(self, paths):
        self.prefetched += paths

    def reopen(self):
        pass


def scan(files, options=PLAIN, *, index=None, selection=None, name="side", with_uses=True):
    tree = files if isinstance(files, MemoryTree) else MemoryTree(files)
    selection = selection or Selection()
    return (index or Index()).scan(tree, selection, options, name, with_uses=with_uses)


def stored_index():
    """The index of one run, which finds what the test's earlier runs have stored."""
    return contextlib.closing(Index(folder=os.path.abspath("../cache")))


def schemas_of(found):
    return sorted(each.text for reading in found.readings() for each in reading.declarations)


def changed(files, edits):
    """None deletes a file."""
    return {path: text for path, text in (files | edits).items() if text is not None}
