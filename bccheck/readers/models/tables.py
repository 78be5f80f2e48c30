"""Reads the tables of a FlatBuffer by field number, with every length checked."""

from __future__ import annotations

import io
import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from flatbuffers import number_types
from flatbuffers.table import Table as RawTable

from bccheck.common import limits
from bccheck.common.files import read_stream

_OFFSET_BYTES = 4
_LONGEST_NAME = 1024
_DAMAGED = "it is damaged or cut off"


class _Buffer:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data = data
        self._items_left = limits.MODEL_ITEMS

    def spend(self, items: int) -> None:
        """Tables may share their parts, so a small file can stand for any number of items."""
        self._items_left -= items
        if self._items_left < 0:
            raise ValueError(f"it has more than the limit of {limits.MODEL_ITEMS:,} items")


@contextmanager
def root_of(file: IO[bytes], name: str) -> Iterator[Table]:
    """A file on disk is mapped, so that its weights are never read. Raises ValueError."""
    is_on_disk = isinstance(getattr(file, "raw", None), io.FileIO)
    data = (
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if is_on_disk
        else read_stream(file, name)
    )
    try:
        yield Table(_Buffer(data), int.from_bytes(data[:_OFFSET_BYTES], "little"))
    except (struct.error, TypeError, IndexError):  # flatbuffers raises these for a bad offset.
        raise ValueError(_DAMAGED) from None


class Table:
    def __init__(self, buffer: _Buffer, position: int) -> None:
        self._buffer = buffer
        self._raw = RawTable(buffer.data, position)

    @property
    def size_of_file(self) -> int:
        return len(self._buffer.data)

    def _offset(self, field: int) -> int:
        return int(self._raw.Offset(_slot(field)))

    def integer(self, field: int, default: int = 0) -> int:
        return int(self._raw.GetSlot(_slot(field), default, number_types.Int32Flags))

    def tag(self, field: int) -> int:
        """Which member of a union is set. The member itself is the next field."""
        return int(self._raw.GetSlot(_slot(field), 0, number_types.Uint8Flags))

    def table(self, field: int) -> Table:
        offset = self._offset(field)
        if not offset:
            raise ValueError(_DAMAGED)
        return Table(self._buffer, self._raw.Indirect(self._raw.Pos + offset))

    def text(self, field: int) -> str:
        places = self._places(field, 1)
        if len(places) > _LONGEST_NAME:
            raise ValueError(_DAMAGED)
        return self._buffer.data[places.start : places.stop].decode()

    def tables(self, field: int) -> list[Table]:
        places = self._places(field, _OFFSET_BYTES)
        self._buffer.spend(len(places))
        return [Table(self._buffer, self._raw.Indirect(place)) for place in places]

    def integers(self, field: int) -> list[int]:
        places = self._places(field, number_types.Int32Flags.bytewidth)
        self._buffer.spend(len(places))
        return [self._raw.Get(number_types.Int32Flags, place) for place in places]

    def _places(self, field: int, width: int) -> range:
        """Where each item of a vector is."""
        offset = self._offset(field)
        if not offset:
            return range(0)
        start = self._raw.Vector(offset)
        end = start + self._raw.VectorLen(offset) * width
        if end > self.size_of_file:
            raise ValueError(_DAMAGED)
        return range(start, end, width)


def _slot(field: int) -> int:
    """A table's directory has two sizes and then an entry for each field, of two bytes each."""
    return 2 * (2 + field)
