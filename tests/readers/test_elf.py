"""The dynamic tables of libraries that are written here, field by field."""

import io
import struct

import pytest
from elftools.elf.hash import GNUHashTable

from bccheck.readers.elf import Linkage, UnreadLibrary, defined_in, imports_of, linkage_of

STRTAB, DYNAMIC, DYNSYM, GNU_HASH = 3, 6, 11, 0x6FFFFFF6
GLOBAL, WEAK = 1, 2
X86_64, AARCH64 = 62, 183
READERS = [linkage_of, imports_of, lambda file: defined_in(file, ["f"])]


def library(symbols=(), needed=(), machine=X86_64, first_hashed=None, without=None):
    """A symbol is its name, its binding and whether it is defined. They count from 1."""
    names = [*needed, *(name for name, _, _ in symbols)]
    strings = "".join(f"\0{name}" for name in dict.fromkeys(names)).encode() + b"\0"
    offsets = {name: strings.index(f"\0{name}\0".encode()) + 1 for name in names}
    tags = [*((1, offsets[name]) for name in needed), (30, 0), (0, 0)]
    rows = [struct.pack("<IBxH16x", offsets[n], bind << 4, is_here) for n, bind, is_here in symbols]
    sections = {
        STRTAB: strings,
        DYNAMIC: b"".join(struct.pack("<QQ", *tag) for tag in tags),
        DYNSYM: bytes(24) + b"".join(rows),
    }
    if first_hashed:
        sections[GNU_HASH] = hash_table(symbols, first_hashed)
    sections.pop(without, None)
    body, headers = b"", bytes(64)
    for kind, content in sections.items():
        link = 3 if kind == GNU_HASH else 1  # The section of its symbols, or of its strings.
        headers += struct.pack("<4xI16xQQI12xQ", kind, 64 + len(body), len(content), link, 24)
        body += content
    fields = 3, machine, 1, 64 + len(body), 64, 56, 0, 64, len(sections) + 1, 1
    return io.BytesIO(b"\x7fELF\2\1\1" + struct.pack("<9xHHI16xQ4x6H", *fields) + body + headers)


def hash_table(symbols, first):
    """One bucket, behind a Bloom filter that lets everything through."""
    chain = [GNUHashTable.gnu_hash(name) & ~1 for name, _, _ in symbols[first - 1 :]]
    if chain:
        chain[-1] |= 1
    return struct.pack(f"<4IqI{len(chain)}I", 1, first, 1, 6, -1, first if chain else 0, *chain)


def refusal(read, file):
    with pytest.raises(UnreadLibrary) as caught:
        read(file)
    return str(caught.value)


def test_the_machine_and_the_libraries_that_are_needed():
    needed = ("libc10.so", "libm.so.6")
    assert linkage_of(library(needed=needed)) == Linkage("x64", needed)
    assert linkage_of(library(machine=AARCH64)) == Linkage("AArch64", ())


def test_the_list_of_needed_libraries_is_bounded():
    assert linkage_of(library(needed=["a"] * 4097)).needed == ("a",) * 4096


@pytest.mark.parametrize("first_hashed", [None, 3])
def test_only_strong_undefined_symbols_are_imports(first_hashed):
    symbols = [("weak", WEAK, False), ("strong", GLOBAL, False), ("own", GLOBAL, True)]
    assert imports_of(library(symbols, first_hashed=first_hashed)) == ["strong"]


def test_hashed_symbols_are_not_searched_for_imports():
    symbols = [("a", GLOBAL, False), ("b", GLOBAL, False)]
    assert imports_of(library(symbols, first_hashed=2)) == ["a"]


def test_an_empty_hash_table_does_not_say_where_the_imports_end():
    file = library([("a", GLOBAL, False), ("b", GLOBAL, False)], first_hashed=3)
    linked = file.getvalue().replace(struct.pack("<3I", 1, 3, 1), struct.pack("<3I", 1, 1, 1))
    assert imports_of(io.BytesIO(linked)) == ["a", "b"]


@pytest.mark.parametrize("first_hashed", [None, 1])
def test_what_a_library_defines(first_hashed):
    # `ab` and `bA` have one hash.
    symbols = [(name, GLOBAL, True) for name in ("ab", "bA", "unasked")]
    symbols += [("weak", WEAK, True), ("imported", GLOBAL, False)]
    asked = ["ab", "bA", "weak", "imported", "absent"]
    assert defined_in(library(symbols, first_hashed=first_hashed), asked) == {"ab", "bA", "weak"}


def test_only_hashed_symbols_can_be_found():
    symbols = [("a", GLOBAL, True), ("b", GLOBAL, True)]
    assert defined_in(library(symbols, first_hashed=2), "ab") == {"b"}


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"MZ\x90\0", "it is built for Windows"),
        (b"\xcf\xfa\xed\xfe", "it is built for macOS"),
        (b"\xca\xfe\xba\xbe", "it is built for macOS"),
        (b"INPUT(libc10.so)", "it is no ELF library"),
        (b"\x7fELF\2\1", "it is damaged or cut off"),
    ],
)
def test_what_cannot_be_read(read, content, reason):
    assert refusal(read, io.BytesIO(content)) == reason


def test_a_table_that_is_missing_is_named():
    assert refusal(linkage_of, library(without=DYNAMIC)) == "it lists no dynamic section"
    assert refusal(imports_of, library(without=DYNSYM)) == "it lists no dynamic symbols"
