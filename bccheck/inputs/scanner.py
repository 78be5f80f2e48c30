"""Reads source files with the reader for their language, each distinct file once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from bccheck import limits
from bccheck.files import too_large
from bccheck.sources.markers import Language, language_of, may_declare
from bccheck.sources.options import SourceOptions
from bccheck.sources.text import decode
from bccheck.trees.tree import Tree

if TYPE_CHECKING:
    from bccheck.facts import Reading
    from bccheck.sources.schema_text import ReadNeighbour

Progress = Callable[[Sequence[str]], Iterable[str]]
"""Hands out the paths of a scan, and may show how far it has come."""


def read_text(tree: Tree, path: str) -> str | None:
    data = tree.read(path)
    return None if data is None else decode(data, path)


class Scanner:
    def __init__(self, options: SourceOptions, progress: Progress = iter) -> None:
        self.options = options
        self.progress = progress
        self._known: dict[tuple[str, str], tuple[Reading, dict[str, int]]] = {}

    def may_declare(self, tree: Tree, path: str, text: str | None) -> bool:
        language = language_of(path)
        if not text or language is None:
            return False
        if may_declare(text, language, self.options):
            return True
        if language != "python" or "Tensor" not in text:
            return False
        from bccheck.sources.python.borrowed import borrows_a_declarer

        return borrows_a_declarer(text, path, self.options, partial(read_text, tree))

    def scan(self, tree: Tree, paths: Sequence[str]) -> list[Reading]:
        readings = []
        for path in self.progress(paths):
            text, language = read_text(tree, path), language_of(path)
            if text and language and self.may_declare(tree, path, text):
                readings.append(self.read(tree, path, text, language))
        return readings

    def read(self, tree: Tree, path: str, text: str, language: Language) -> Reading:
        """A reading holds for as long as the file and the neighbours that it asked for do."""
        if known := self._known.get((path, text)):
            reading, asked = known
            if all(hash(tree.read(other)) == digest for other, digest in asked.items()):
                return reading
        asked = {}

        def read_neighbour(other: str) -> str | None:
            data = tree.read(other)
            asked[other] = hash(data)
            return None if data is None or len(data) > limits.CODE_BYTES else decode(data, other)

        reading = self._parse(path, text, language, read_neighbour)
        self._known[path, text] = reading, asked
        return reading

    def _parse(self, path: str, text: str, language: Language, read: ReadNeighbour) -> Reading:
        if language == "yaml":
            from bccheck.inputs.autogen import with_generated
            from bccheck.sources.native_yaml import read_native_yaml

            return with_generated(*read_native_yaml(text, path))
        if len(text) > limits.CODE_BYTES:
            raise too_large(path, limits.CODE_BYTES)
        if language == "cpp":
            from bccheck.sources.cpp.reader import read_cpp

            return read_cpp(text, path, self.options.macros, read)
        from bccheck.sources.python.reader import read_python

        return read_python(text, path, self.options.wrappers, read)
