"""Does what the dynamic loader would, as far as PyTorch's libraries and symbols go."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, TypeVar

from bccheck.commands.loading import causes
from bccheck.commands.loading.pins import fit_by_pins, pins_of
from bccheck.common.matching import group
from bccheck.index.workers import Progress
from bccheck.inputs.packages import Library, Package
from bccheck.model.findings import Obstacle, PackageFit
from bccheck.model.location import Location
from bccheck.readers import elf, symbols

_Read = TypeVar("_Read")
# Nearly every symbol is in these, so the libraries for GPUs are seldom opened.
_FIRST_SEARCHED = ("libc10.so", "libtorch_cpu.so", "libtorch_python.so")


class Linker:
    def __init__(self, torch: Package, markers: Mapping[str, str], progress: Progress) -> None:
        self._torch = torch
        self._markers = markers
        self._progress = progress
        self._linkages: dict[str, elf.Linkage | None] = {}
        self._unread: dict[str, str] = {}
        """For each library that could not be read, by its path, the reason."""

    def dependants(self, packages: Sequence[Package]) -> list[Package]:
        """The packages that require PyTorch, or link to it."""
        by_path = {package.path: package for package in packages if not package.is_torch}
        return [
            package
            for package in map(by_path.__getitem__, self._progress(list(by_path)))
            if list(pins_of(package, self._markers)) or any(map(self._links, package.libraries))
        ]

    def judge(
        self, packages: Sequence[Package], beside: Sequence[Package] = ()
    ) -> list[PackageFit]:
        """Of the packages `beside` them, only the libraries that they link to count."""
        if not any(self._core()):
            return [without_symbols(each, self._torch.version, self._markers) for each in packages]
        every = (each for package in (*packages, *beside) for each in package.libraries)
        by_name = group({each.path: each for each in every}.values(), lambda each: each.name)
        scopes = [self._linked(package.libraries, by_name) for package in packages]
        libraries = list({each.path: each for scope in scopes for each in scope}.values())
        problems = {each.path: list(self._fundamental(each, libraries)) for each in libraries}
        sought = {each.path: self._imports(each) for each in libraries if not problems[each.path]}
        outside = self._undefined(set().union(*sought.values()), self._torch.libraries)
        missing: dict[str, set[str]] = {}
        for scope in scopes:
            wanted = {each.path: sought.get(each.path, set()) & outside for each in scope}
            absent = self._undefined(set().union(*wanted.values()), scope)
            missing = {path: names & absent for path, names in wanted.items()} | missing
        damaged = [each.path for each in self._torch.libraries if each.path in self._unread]
        has_old_abi = bool(outside) and self._has_old_abi()
        for path, names in missing.items():
            if names and damaged:
                self._unread[path] = f"what it needs may be in {damaged[0]}, which is unread"
            elif names:
                problems[path] += causes.of_symbols(names, path, self._torch.version, has_old_abi)
        self._spread(problems, libraries)
        return [self._fit(package, problems) for package in packages]

    def _linked(
        self, own: Sequence[Library], by_name: Mapping[str, list[Library]]
    ) -> list[Library]:
        """A package's libraries, any of which it may load for all, and those that they need."""
        found, names = list(own), {each.name for each in own}
        for library in found:
            for name in sorted(set(self._needed(library)) - names):
                names.add(name)
                found += by_name.get(name, ())
        return found

    def _read(self, library: Library, read: Callable[[IO[bytes]], _Read]) -> _Read | None:
        try:
            with library.open() as file:
                return read(file)
        except elf.UnreadLibrary as error:
            self._unread[library.path] = str(error)
        except OSError as error:
            self._unread[library.path] = f"it cannot be opened: {error.strerror}"
        return None

    def _linkage(self, library: Library) -> elf.Linkage | None:
        if library.path not in self._linkages:
            self._linkages[library.path] = self._read(library, elf.linkage_of)
        return self._linkages[library.path]

    def _needed(self, library: Library) -> tuple[str, ...]:
        linkage = self._linkage(library)
        return linkage.needed if linkage else ()

    def _links(self, library: Library) -> bool:
        return any(map(symbols.is_pytorchs_library, self._needed(library)))

    def _imports(self, library: Library) -> set[str]:
        found = self._read(library, elf.imports_of) if self._linkage(library) else None
        return set(filter(symbols.is_pytorchs_symbol, found or ()))

    def _core(self) -> Iterator[Library]:
        return (each for each in self._torch.libraries if each.name.startswith("libc10.so"))

    def _has_old_abi(self) -> bool:
        imports = (self._read(each, elf.imports_of) or () for each in self._core())
        return any(name.startswith("_ZNSs") for names in imports for name in names)

    def _fundamental(self, library: Library, own: Sequence[Library]) -> Iterator[Obstacle]:
        """What stops the loader before it looks for any symbol."""
        linkage = self._linkage(library)
        if linkage is None or not self._links(library):
            return
        place = Location(library.path, 1)
        for core in filter(None, map(self._linkage, self._core())):
            if core.machine != linkage.machine:
                message = f"it is built for {linkage.machine}, and PyTorch for {core.machine}"
                yield Obstacle("", message, place, f"install its build for {core.machine}")
                return
        present = {each.name for each in (*self._torch.libraries, *own)}
        wanted = filter(symbols.is_pytorchs_library, linkage.needed)
        if absent := [name for name in wanted if name not in present]:
            yield causes.of_libraries(absent, place)

    def _undefined(self, names: set[str], libraries: Iterable[Library]) -> set[str]:
        ordered = sorted(libraries, key=lambda each: each.name not in _FIRST_SEARCHED)
        by_path = {each.path: each for each in ordered}
        left = set(names)
        for path in self._progress(list(by_path)):
            if left:
                left -= self._read(by_path[path], partial(elf.defined_in, names=left)) or set()
        return left

    def _spread(self, problems: dict[str, list[Obstacle]], libraries: Sequence[Library]) -> None:
        """A library cannot load if one that it needs cannot."""
        is_settled = False
        while not is_settled:
            is_settled = True
            sound = [each for each in libraries if not problems[each.path]]
            failing = {each.name for each in libraries} - {each.name for each in sound}
            for library in sound:
                if needed := sorted(failing.intersection(self._needed(library))):
                    message = f"it needs {needed[0]}, which cannot load"
                    problems[library.path].append(Obstacle("", message, Location(library.path, 1)))
                    is_settled = False

    def _fit(self, package: Package, by_path: Mapping[str, list[Obstacle]]) -> PackageFit:
        paths = [each.path for each in package.libraries]
        problems = [each for path in paths for each in by_path[path]]
        unread = [Obstacle("", self._unread[p], Location(p, 1)) for p in paths if p in self._unread]
        if package.lacks_files:
            unread.append(Obstacle("", "its files cannot be found", Location(package.path, 1)))
        loads = False if problems else None if unread else True
        fit = fit_by_pins(package, self._torch.version, self._markers)
        fit = fit._replace(problems=(*fit.problems, *problems), unread=tuple(unread))
        return fit._replace(loads=loads, libraries=len(paths))


def without_symbols(package: Package, version: str, markers: Mapping[str, str]) -> PackageFit:
    reason = "no input has PyTorch's own libraries for Linux, to hold compiled code to"
    unread = tuple(Obstacle("", reason, Location(each.path, 1)) for each in package.libraries)
    loads = None if unread or package.lacks_files else True
    return fit_by_pins(package, version, markers)._replace(loads=loads, unread=unread)
