"""The facts of each file of one tree, from the cache while all that they rest on is unchanged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.common.matching import group
from bccheck.index import encoding
from bccheck.index.cache import ANYWHERE, FactCache, digest
from bccheck.index.reading import read_source, require_small, unreadable
from bccheck.index.workers import Work
from bccheck.model.facts import Exports, Reading
from bccheck.readers.markers import Language, language_of
from bccheck.readers.options import SourceOptions
from bccheck.readers.project import SourceFile, Unparsable
from bccheck.readers.text import decode, decode_python
from bccheck.trees.tree import Tree

_MOST_VERSIONS = 8
_NO_NAMES = Exports()


class FileFacts(NamedTuple):
    """One reading as the cache has it. Its facts are decoded only if they are needed."""

    opened: str
    """The paths that the reader opened or looked for, with a NUL between each two."""
    asked: list[str]
    """The files of which it asked what exports they name."""
    answers: str
    """A digest of what it found in both cases."""
    helpers: list[str]
    aliases: list[str]
    imports: list[str]
    definitions: str
    uses: str
    names: str

    def reading(self, *, with_uses: bool, with_names: bool = False) -> Reading:
        reading = encoding.decode(self.definitions)._replace(
            files_read=tuple(self.opened.split("\0"))
        )
        if with_names:
            reading = reading._replace(names=encoding.decode(self.names).names)
        if not with_uses:
            return reading
        uses = encoding.decode(self.uses)
        return reading._replace(kernels=uses.kernels, calls=uses.calls)


class _Stamps(dict[str, str]):
    """For each path that a reader may open, a text that changes with what it would get."""

    def __init__(self, tree: Tree, is_listed: bool) -> None:
        self._tree = tree
        self._is_listed = is_listed

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        files = self._tree.listing().files if self._is_listed else []
        return group(files, lambda path: path.rpartition("/")[2])

    def __missing__(self, path: str) -> str:
        if path.startswith(ANYWHERE):
            return "\n".join(self._by_name.get(path.removeprefix(ANYWHERE), ()))
        stamp = self._tree.content_id(path) or ""
        if stamp and (real := self._tree.real_path(path)) != path:
            stamp += real
        self[path] = stamp
        return stamp


class TreeFiles:
    def __init__(
        self,
        tree: Tree,
        options: SourceOptions,
        cache: FactCache,
        exports_named_in: Callable[[str], Exports],
        is_listed: bool = True,
    ) -> None:
        """Without `is_listed`, the tree is only the folder that a lone file happens to lie in."""
        self.tree = tree
        self.stamps = _Stamps(tree, is_listed)
        self.exports_named_in = exports_named_in
        self.texts: dict[str, SourceFile] = {}
        self._options = options
        self._cache = cache
        self._settings = {
            "cpp": digest([ascii(options.macros)]),
            "python": digest([ascii(options.wrappers)]),
        }

    def facts_of(
        self, paths: Sequence[str], language: Language, work: Work
    ) -> dict[str, FileFacts]:
        keys = {
            path: f"{self.stamps[path]} {self._settings.get(language)} {path}" for path in paths
        }
        found = {path: facts for path in paths if (facts := self._cached(keys[path]))}
        unread = [path for path in paths if path not in found]
        read = partial(self._read, language=language)
        for path, facts in work.over(self.tree, unread, read, worth_sharing=6):
            earlier = self._cache.readings.get(keys[path]) or []
            self._cache.readings.put(keys[path], [facts, *earlier[: _MOST_VERSIONS - 1]])
            found[path] = facts
        return found

    def _cached(self, key: str) -> FileFacts | None:
        for stored in self._cache.readings.get(key) or ():
            version = FileFacts(*stored)
            if version.answers == self._answers(version.opened.split("\0"), version.asked):
                return version
        return None

    def _answers(self, opened: list[str], asked: list[str]) -> str:
        names = (self.exports_named_in(path) for path in asked)
        listed = (f"{sorted(each.helpers)} {sorted(each.aliases)}" for each in names)
        return digest([*map(self.stamps.__getitem__, opened), *listed])

    def _read(self, path: str, language: Language) -> FileFacts:
        project = RecordingProject(self)
        project.opened[path] = project.found[path] = None
        try:
            text = _text_of(self.tree, path)
            reading = read_source(SourceFile(path, text), language, self._options, project)
        except Unparsable as error:
            reading = unreadable(path, error, digest(self.stamps[each] for each in project.found))
        opened, asked = list(project.opened), list(project.asked)
        uses = Reading(kernels=reading.kernels, calls=reading.calls)
        definitions = reading._replace(
            kernels=(), calls=(), names=(), exports=_NO_NAMES, imports=frozenset()
        )
        return FileFacts(
            "\0".join(opened),
            asked,
            self._answers(opened, asked),
            sorted(reading.exports.helpers),
            sorted(reading.exports.aliases),
            sorted(reading.imports),
            encoding.encode(definitions),
            encoding.encode(uses),
            encoding.encode(Reading(names=reading.names)),
        )


class RecordingProject:
    """What one reader sees of the tree."""

    def __init__(self, files: TreeFiles) -> None:
        self._files = files
        self.opened: dict[str, None] = {}
        self.asked: dict[str, None] = {}
        self.found: dict[str, None] = {}

    def open(self, path: str) -> SourceFile | None:
        files = self._files
        # Since no reader sees any other file, a change to one cannot change a verdict.
        if language_of(path) is None:
            return None
        self.opened[path] = None
        if not files.stamps[path]:
            return None
        self.found[path] = None
        if path not in files.texts:
            files.texts[path] = SourceFile(files.tree.real_path(path), _text_of(files.tree, path))
        require_small(files.texts[path])
        return files.texts[path]

    def files_named(self, name: str) -> list[str]:
        if language_of(name) is None:
            return []
        self.opened[ANYWHERE + name] = None
        paths = self._files.stamps[ANYWHERE + name]
        return paths.split("\n") if paths else []

    def exports_named_in(self, path: str) -> Exports:
        self.asked[path] = None
        return self._files.exports_named_in(path)


def _text_of(tree: Tree, path: str) -> str:
    data = tree.read(path) or b""
    try:
        return decode_python(data, path) if path.endswith(".py") else decode(data, path)
    except BccheckError as error:
        raise Unparsable(str(error).removeprefix(f"{path}: ")) from None
