"""Finds a tree's files by their terms, and the files that can see what another one exports."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from functools import cache
from typing import NamedTuple

from bccheck.common.matching import group
from bccheck.index.store import Store
from bccheck.index.tree_files import Exported, TreeFiles
from bccheck.index.workers import Workers
from bccheck.model.facts import Export
from bccheck.model.snapshot import Packet
from bccheck.readers import search_terms as terms
from bccheck.readers.languages import Language, language_of

_WORTH_SHARING = 500
_MOST_NAMESAKES = 100


class _Routes(NamedTuple):
    """The ways to a module's names, other than to import each from it."""

    spellings: set[tuple[str, ...]]
    """The words of each name for the module: its own, or one that a package gives it."""
    starred: set[str]
    """The files that import all of its names."""
    lazy: set[str]
    """The modules that name or hold it, and may offer any name through their `__getattr__`."""
    are_none: bool
    """Whether no file names the module, as none does most of those that import from a hub."""


class Search:
    def __init__(self, store: Store, files: TreeFiles, workers: Workers) -> None:
        self._workers = workers
        self._store = store
        self._files = files
        self._paths: dict[int, str] = {}
        self._copies: dict[int, list[str]] = defaultdict(list)
        """The further files of a content."""
        self.numbers: dict[str, int] = {}
        """The files that are searched, each with the number of its content."""
        self._seen_from: dict[tuple[str, frozenset[Export]], list[tuple[str, Export]]] = {}
        self._routes: dict[str, _Routes] = {}

    def add(self, paths: Mapping[Language, list[str]]) -> None:
        stamps, known = self._files.stamps, self._store.numbers
        kind = "named " if self._files.options.reads_names else ""
        kinds = {path: kind + language for language, listed in paths.items() for path in listed}
        numbers: dict[str, int] = {}
        if known:  # Otherwise every file is read, and the workers may as well make the stamps.
            pairs = kinds.items()
            numbers = {path: n for path, kind in pairs if (n := known.get(kind + stamps[path]))}
        unread = sorted(kinds.keys() - numbers.keys())
        self._files.tree.prefetch(unread)
        results = self._workers.map(_stamp_and_terms, unread, worth_sharing=_WORTH_SHARING)
        for path, (stamp, *found) in results:
            stamps.confirm({path: stamp})
            if stamp:
                key = kinds[path] + stamp
                numbers[path] = known.get(key) or self._store.add_content(key, *found)
        self.numbers |= numbers
        for path, number in numbers.items():
            if self._paths.setdefault(number, path) is not path:
                self._copies[number].append(path)
        self._seen_from.clear()
        self._routes.clear()

    def having(self, first: Collection[str], *more: Collection[str]) -> set[str]:
        """The files that have one of the `first` terms, and one of each further collection."""
        numbers = self._having_any(first)
        for each in more:
            numbers = numbers and numbers & self._having_any(each)
        if not numbers:
            return set()
        paths = set(map(self._paths.__getitem__, self._paths.keys() & numbers))
        return paths.union(*map(self._copies.__getitem__, self._copies.keys() & numbers))

    def has(self, path: str, term: str) -> bool:
        return self.numbers.get(path) in self._store.having(term)

    def _having_any(self, wanted: Collection[str]) -> set[int]:
        found = list(map(self._store.having, wanted))
        return found[0] if len(found) == 1 else set().union(*found)

    def importing(self, path: str) -> set[str]:
        """The files that may import or include this one."""
        found = self.having([terms.IMPORTED + terms.module_name(path)])
        return {each for each in found if each != path and language_of(each) == language_of(path)}

    def imports_of(self, path: str) -> set[str]:
        return self._store.imports_of(self.numbers[path]) if path in self.numbers else set()

    def likely_exports(self, path: str) -> frozenset[Export]:
        """A guess from the text, which spares most importers a second reading."""
        pairs = (each.partition(terms.BOUND) for each in self.imports_of(path))
        return frozenset(Export(name, tuple(rest.split("."))) for name, _, rest in pairs if rest)

    def calling(self, packets: Set[Packet], seen: Exported) -> set[str]:
        """The files that may call one of these operators, given the exports that each can see."""
        paths = self.having([terms.COMPUTES])
        for namespace, same in group(packets, lambda packet: packet[0]).items():
            names = {name for _, name in same}
            in_reach = [terms.NAMESPACE + namespace if namespace else terms.CUSTOM]
            if "" in names:
                paths |= self.having(in_reach) | self.having([namespace], [terms.ANY_NAMESPACE])
            else:
                paths |= self.having(names, [*in_reach, terms.ANY_NAMESPACE])
        names = {name for _, name in packets}
        naming = cache(lambda: self.having(names - {""}) | self.having([terms.ANY_ATTRIBUTE]))
        namespaces = {namespace for namespace, _ in packets}
        for path, exports in seen.items():
            for target in (each.target for each in exports if each.target is not None):
                if len(target) > 1:
                    is_wanted = target[1] in names or (target[0], "") in packets
                else:  # It is a namespace, or `torch.ops` itself.
                    is_in_reach = not target or "" in namespaces or target[0] in namespaces
                    is_wanted = is_in_reach and ("" in names or path in naming())
                if is_wanted:
                    paths.add(path)
        return paths

    def seen(self, offered: Exported) -> dict[str, frozenset[Export]]:
        """For each file, the exports of other files that it may take."""
        seen: dict[str, set[Export]] = defaultdict(set)
        for key in offered.items():
            if key not in self._seen_from:
                self._seen_from[key] = self._takers(*key)
            for path, export in self._seen_from[key]:
                seen[path].add(export)
        return {path: frozenset(exports) for path, exports in seen.items()}

    def _takers(self, path: str, exports: frozenset[Export]) -> list[tuple[str, Export]]:
        language = language_of(path)
        # A macro belongs to no file, and what the config names may come from any package.
        if language != "python" or path not in self.numbers or not terms.module_name(path):
            found = ((taker, each) for each in exports for taker in self._naming(each))
        else:
            # Most names stand in no other file.
            named = (each for each in exports if self._is_named_beside(path, each.name))
            found = ((p, each) for each in named for p in self._importers(each.home or path, each))
        return [pair for pair in found if pair[0] != path and language_of(pair[0]) == language]

    def _naming(self, export: Export) -> set[str]:
        found = self.having([export.name])
        # A function may have a name as common as `add`, which alone says nothing.
        is_common = len(found) > _MOST_NAMESAKES and not export.name.isupper()
        # What a function returns is set where it is defined, and that file includes its header.
        if export.feeds and (is_common or export.feeds.endswith("()")):
            return found & {export.home, *self.importing(export.home)}
        return found

    def _is_named_beside(self, path: str, name: str) -> bool:
        number = self.numbers[path]
        return number in self._copies or not self._store.having(name) <= {number}

    def _importers(self, module: str, export: Export) -> set[str]:
        """The files that name an export, and its module or one that passes it on."""
        importers: set[str] = set()
        holders, fresh = {module}, [module]
        while fresh:
            holder = fresh.pop()
            routes = self._routes_to(holder)
            if routes.are_none:
                continue
            passing = self._importing_from(holder, export.name)
            importers |= passing
            for spelling in routes.spellings:
                words = [[word] for word in (export.name, *spelling)]
                if spelling == (export.name,) and not export.is_helper:
                    # To have `rope` says nothing of `rope.rope`, unless the file can get there.
                    package = terms.module_name(terms.folder_of_module(holder))
                    words.append([terms.IMPORTED + export.name, package])
                importers |= self.having(*words)
            if routes.starred or routes.lazy:
                naming = {p for p in routes.starred | routes.lazy if self.has(p, export.name)}
                importers |= routes.starred & naming
                # A lazy module need not spell the name, and to miss a helper would lose operators.
                passing |= routes.starred | (
                    routes.lazy if export.is_helper else routes.lazy & naming
                )
            # No reader looks for an alias in `torch` itself, which every file names.
            fresh += (
                p for p in passing - holders if export.is_helper or terms.module_name(p) != "torch"
            )
            holders |= passing
        return importers

    def _importing_from(self, module: str, name: str) -> set[str]:
        found = self.having([terms.module_name(module) + terms.TAKEN + name])
        if _is_package(module):
            relative, folder = self.having([terms.TAKEN + name]), module.removesuffix("__init__.py")
            found.update(path for path in relative if path.startswith(folder))
        return found

    def _routes_to(self, module: str) -> _Routes:
        if module not in self._routes:
            name = terms.module_name(module)
            spellings: set[tuple[str, ...]] = {(name,)}
            for path in filter(_is_package, self.having([terms.RENAMED + name])):
                pairs = (each.partition(terms.RENAMED) for each in self.imports_of(path))
                spellings.update(
                    (terms.module_name(path), new) for old, _, new in pairs if new and old == name
                )
            packages = filter(_is_package, self.having([terms.LAZY]))
            lazy = {
                path for path in packages if module.startswith(path.removesuffix("__init__.py"))
            }
            lazy |= self.having([terms.LAZY], [name])
            are_none = not (lazy or _is_package(module) or self.having([name]) or not name)
            starred = self._importing_from(module, "*")
            self._routes[module] = _Routes(spellings, starred, lazy, are_none)
        return self._routes[module]


def _stamp_and_terms(files: TreeFiles, path: str) -> tuple[str, str, str]:
    found = files.terms_in(path)
    return files.stamps[path], *found


def _is_package(path: str) -> bool:
    return path.endswith("/__init__.py")
