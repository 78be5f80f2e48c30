"""The dynamic tables of a compiled library. Nothing is loaded, and no code is read."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.common.utils import preserve_stream_pos
from elftools.construct import ConstructError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.hash import GNUHashTable
from elftools.elf.sections import Symbol, SymbolTableSection

# pyelftools trusts the offsets in a file, so damage shows as nearly any error.
_DAMAGE = (
    *(ELFError, ConstructError, ArithmeticError, AssertionError, AttributeError, LookupError),
    *(MemoryError, OSError, RecursionError, TypeError, ValueError, struct.error, zlib.error),
)
_MOST_NEEDED = 4096


class UnreadLibrary(Exception):
    """The message says why."""


class Linkage(NamedTuple):
    machine: str
    needed: tuple[str, ...]
    """The file names of the libraries that the loader must find."""


@contextmanager
def _parsed(file: IO[bytes]) -> Iterator[ELFFile]:
    head = file.read(4)
    if head.startswith((b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
        raise UnreadLibrary(f"it is built for {'Windows' if head[:2] == b'MZ' else 'macOS'}")
    if head != b"\x7fELF":
        raise UnreadLibrary("it is no ELF library")
    try:
        yield ELFFile(file)
    except _DAMAGE:
        raise UnreadLibrary("it is damaged or cut off") from None


def linkage_of(file: IO[bytes]) -> Linkage:
    with _parsed(file) as elf:
        dynamic = next(elf.iter_sections("SHT_DYNAMIC"), None)
        if not isinstance(dynamic, DynamicSection):
            raise UnreadLibrary("it lists no dynamic section")
        tags = islice(dynamic.iter_tags("DT_NEEDED"), _MOST_NEEDED)
        return Linkage(elf.get_machine_arch(), tuple(vars(tag)["needed"] for tag in tags))


def imports_of(file: IO[bytes]) -> list[str]:
    """The strong symbols that another library must define. A weak one may stay undefined."""
    with _parsed(file) as elf:
        symbols, hashed = _tables(elf)
        # Undefined symbols are not hashed, and stand before those that are.
        is_hashed = hashed is not None and any(hashed.params["buckets"])
        count = hashed.params["symoffset"] if hashed and is_hashed else None
        return [
            symbol.name
            for symbol in islice(symbols.iter_symbols(), count)
            if not _is_defined(symbol) and symbol["st_info"]["bind"] == "STB_GLOBAL"
        ]


def defined_in(file: IO[bytes], names: Iterable[str]) -> set[str]:
    """Each name is looked up by its hash, since libtorch defines too many to list."""
    with _parsed(file) as elf:
        symbols, hashed = _tables(elf)
        if hashed is None:
            return {each.name for each in symbols.iter_symbols() if _is_defined(each)} & set(names)
        return {name for name in names if (found := hashed.get_symbol(name)) and _is_defined(found)}


def _is_defined(symbol: Symbol) -> bool:
    return bool(symbol["st_shndx"] != "SHN_UNDEF")


def _tables(elf: ELFFile) -> tuple[SymbolTableSection, GNUHashTable | None]:
    symbols = next(elf.iter_sections("SHT_DYNSYM"), None)
    if not isinstance(symbols, SymbolTableSection):
        raise UnreadLibrary("it lists no dynamic symbols")
    section = next(elf.iter_sections("SHT_GNU_HASH"), None)
    if section is None:
        return symbols, None
    return symbols, GNUHashTable(elf, section["sh_offset"], _SymbolsInPlace(symbols))


class _SymbolsInPlace(NamedTuple):
    """pyelftools would lose its place in a chain when two names have one hash."""

    table: SymbolTableSection

    def get_symbol(self, index: int) -> Symbol:
        with preserve_stream_pos(self.table.stream):
            return self.table.get_symbol(index)
