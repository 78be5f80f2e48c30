"""Reads one file of a tree, and records all that the reading rests on."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple, TypeVar

from bccheck.common.errors import BccheckError
from bccheck.common.matching import group
from bccheck.index.reading import read_source, require_small, unreadable
from bccheck.index.store import digest, packed
from bccheck.model.facts import Declaration, Export, Exports, Reading, Unknown, Use
from bccheck.model.snapshot import PYTORCHS_NAMESPACES, Packet, own_packets
from bccheck.readers.languages import language_of
from bccheck.readers.options import SourceOptions
from bccheck.readers.project import SourceFile, Unparsable
from bccheck.readers.search_terms import DECLARES, terms_of
from bccheck.readers.text import decode, decode_source
from bccheck.trees.tree import Tree, changed_meanwhile

_NOTHING: frozenset[Export] = frozenset()
_Found = TypeVar("_Found")
ANY_NAMESPACE = "?"
"""Stands among the words that a file uses for a namespace which only linking can tell."""
ANY_NAME = "*"
Exported = Mapping[str, frozenset[Export]]
"""Exports by path: those that each file offers, or those that it can see."""


class Entry(NamedTuple):
    """One reading as the store has it. The first five fields are keys of stored values."""

    definitions: str
    uses: str
    names: str
    looked_up: str
    """The names that it sought in the headers that it includes."""
    pieces: str
    """What its reader made of parts of its text, most of which an edit leaves as they are."""
    exports: frozenset[Export]
    asked: Mapping[str, str]
    """The files of which it asked what exports they see, each with a digest of the answer."""
    depends: bytes
    """The `mark_of` each file that it opened, and of each name that it looked for."""
    declared: str
    """Its `own_packets`, each as `namespace:name`, with spaces between."""
    used: str
    """The names and the namespaces of the operators that it uses."""


class Read(NamedTuple):
    """What comes back from reading a file, perhaps from another process."""

    entry: Entry
    blobs: list[tuple[str, bytes]]
    probed: dict[str, str]
    """The stamps of the paths that no earlier reading of its process looked at."""


@lru_cache(maxsize=65_536)
def mark_of(key: str) -> bytes:
    """Two keys that share a mark by chance only make a file be read again."""
    return zlib.crc32(os.fsencode(key)).to_bytes(4, "big")


def words_of(use: Use) -> tuple[str, str]:
    return use.name or ANY_NAME, use.namespace or ANY_NAMESPACE


def name_key(path: str) -> str:
    """A file that comes or goes matters to each reading that looked for its name, anywhere."""
    parts = path.rsplit("/", 2)
    return "/".join(["*", *parts[-2:]]) if parts[-1] == "__init__.py" else f"*/{parts[-1]}"


class _Stamps(dict[str, str]):
    """For each path, a text that changes with what a reader would get. It is empty for no file."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def __missing__(self, path: str) -> str:
        stamp = self._tree.content_id(path) or ""
        if stamp and (real := self._tree.real_path(path)) != path:
            stamp += digest(os.fsencode(real))
        self[path] = stamp
        return stamp

    def confirm(self, found: Mapping[str, str]) -> None:
        """Takes the stamps that a worker has made. Facts are kept under them, so all must agree."""
        for path, stamp in found.items():
            if self.setdefault(path, stamp) != stamp:
                raise changed_meanwhile(os.path.join(self._tree.top, path))


class TreeFiles:
    def __init__(self, tree: Tree, options: SourceOptions, listed: Iterable[str]) -> None:
        self.tree = tree
        self.stamps = _Stamps(tree)
        self.texts: dict[str, SourceFile] = {}
        self.remembered: dict[Hashable, tuple[Any, set[str], set[str]]] = {}
        self.pieces_of: Callable[[str], Mapping[bytes, Any] | None] = lambda path: None
        """Gives the pieces of an earlier version of a file."""
        self.last_definitions: dict[str, object] = {}
        """Those of this process's last reading by their key, which need not be unpickled again."""
        self.options = options
        self._listed = listed
        self._reported: set[str] = set()

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        return group(self._listed, lambda path: path.rpartition("/")[2])

    def text_of(self, path: str) -> str:
        """Raises Unparsable."""
        data = self.tree.read(path) or b""
        try:
            return decode_source(data, path)
        except BccheckError as error:
            raise Unparsable(str(error).removeprefix(f"{path}: ")) from None

    def terms_in(self, path: str) -> tuple[str, str]:
        data = self.tree.read(path) or b""
        try:
            language = language_of(path) or "python"
            return terms_of(decode(data, path), language, with_names=self.options.reads_names)
        except BccheckError:  # Reading it in full will say why it cannot be read.
            return DECLARES, ""

    def read(self, path: str, visible: Visible) -> Read:
        project = RecordingProject(self, path, visible)
        reading = self._reading(path, project)
        definitions = reading._replace(
            kernels=(), calls=(), names=(), exports=_NOTHING, looked_up=frozenset()
        )
        parts = reading.parts
        if reading.handovers or any(part.declarations for part in parts):
            definitions = definitions._replace(files_read=tuple(sorted(project.found)))
        uses = (*reading.kernels, *reading.calls)
        values: list[object] = [definitions != Reading() and definitions, uses, reading.names]
        values += [" ".join(reading.looked_up), project.pieces]
        blobs = [packed(value) if value else ("", b"") for value in values]
        self.last_definitions = {blobs[0][0]: definitions} if values[0] else {}
        entry = Entry._make(
            [
                *(key for key, _ in blobs),
                reading.exports,
                project.asked,
                b"".join(map(mark_of, project.found | project.sought)),
                " ".join(map(":".join, _own_packets(parts))),
                " ".join({word for use in uses for word in words_of(use)}),
            ]
        )
        probed = {each: project.probed[each] for each in project.probed.keys() - self._reported}
        self._reported.update(probed)
        return Read(entry, [blob for blob in blobs if blob[0]], probed)

    def read_aside(self, path: str, visible: Visible) -> Reading:
        """A reading that is not stored."""
        return self._reading(path, RecordingProject(self, path, visible))

    def _reading(self, path: str, project: RecordingProject) -> Reading:
        try:
            file = SourceFile(path, self.text_of(path))
            return read_source(file, language_of(path) or "python", self.options, project)
        except Unparsable as error:
            content = " ".join(self.stamps[each] for each in sorted(project.found))
            return unreadable(path, error, digest(content.encode()))


def _own_packets(parts: list[Reading]) -> set[Packet]:
    facts: list[Declaration | Unknown] = [each for part in parts for each in part.declarations]
    facts += (each for part in parts for each in part.unknowns)
    handed = {each.namespace for part in parts for each in part.handovers if each.may_declare}
    owned = {each.namespace for part in parts for each in part.libraries}
    return own_packets(facts, owned | (handed - PYTORCHS_NAMESPACES))


class Visible:
    """The exports that each file can take from others, and those that it offers itself."""

    def __init__(self, seen: Exported, offered: Exported) -> None:
        self.seen, self.offered = seen, offered
        self._named: dict[tuple[str, bool], tuple[Exports, str]] = {}

    def named_in(self, path: str, reader: str) -> tuple[Exports, str]:
        """The names, and a digest of them. A file's own reading finds its own for itself."""
        key = path, path == reader
        if key not in self._named:
            named = self.seen.get(path, _NOTHING)
            if path != reader:
                named |= self.offered.get(path, _NOTHING)
            helpers = sorted(each.name for each in named if each.is_helper and not each.feeds)
            aliases = sorted(each.name for each in named if not each.is_helper)
            kinds = helpers, aliases, sorted(each.feeds for each in named if each.feeds)
            summary = digest(ascii(kinds).encode()) if named else ""
            self._named[key] = Exports(*map(frozenset, kinds)), summary
        return self._named[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return Visible, (self.seen, self.offered)


class RecordingProject:
    """What the reader of one file sees of the tree."""

    def __init__(self, files: TreeFiles, reader: str, visible: Visible) -> None:
        self._files = files
        self._visible = visible
        self._reader = reader
        self.pieces: dict[bytes, Any] = {}
        self.found = {reader}
        self.sought: set[str] = set()
        self.asked: dict[str, str] = {}
        self.probed = {reader: files.stamps[reader]}

    def open(self, path: str) -> SourceFile | None:
        files = self._files
        # Since no reader sees any other file, a change to one cannot change a verdict.
        if language_of(path) is None:
            return None
        stamp = self.probed[path] = files.stamps[path]
        self.sought.add(name_key(path))
        if not stamp:
            return None
        self.found.add(path)
        if path not in files.texts:
            files.texts[path] = SourceFile(files.tree.real_path(path), files.text_of(path))
        require_small(files.texts[path])
        return files.texts[path]

    def files_named(self, name: str) -> list[str]:
        if language_of(name) is None:
            return []
        self.sought.add(f"*/{name}")
        return self._files.by_name.get(name, [])

    def remembered(self, key: Hashable, find: Callable[[], _Found]) -> _Found:
        memory = self._files.remembered
        if key not in memory:
            outer = self.found, self.sought
            self.found, self.sought = set(), set()
            try:
                memory[key] = find(), self.found, self.sought
            finally:
                self.found, self.sought = outer[0] | self.found, outer[1] | self.sought
        value: _Found
        value, found, sought = memory[key]
        self.found |= found
        self.sought |= sought
        return value

    def piece(self, text: str, read: Callable[[str], _Found]) -> _Found:
        key = blake2b(text.encode(errors="surrogatepass"), digest_size=12).digest()
        if key not in self.pieces:
            earlier = self._earlier_pieces
            self.pieces[key] = earlier[key] if key in earlier else read(text)
        value: _Found = self.pieces[key]
        return value

    @cached_property
    def _earlier_pieces(self) -> Mapping[bytes, Any]:
        return self._files.pieces_of(self._reader) or {}

    def exports_named_in(self, path: str) -> Exports:
        exports, self.asked[path] = self._visible.named_in(path, self._reader)
        return exports
