"""Bytes as people's tools save them, turned into text."""

import io
import json
import zlib

from bccheck.common import limits
from bccheck.common.errors import BccheckError
from bccheck.common.files import too_large

GZIP_MAGIC = b"\x1f\x8b"


def decode(data: bytes, name: str, limit: int = limits.INPUT_BYTES) -> str:
    """The text of a file that may be gzipped, with `\\n` for every style of line ending."""
    if data.startswith(GZIP_MAGIC):
        data = _gunzip(data, name, limit)
    if len(data) > limit:
        raise too_large(name, limit)
    return with_plain_line_endings(decode_exactly(data, name))


def decode_exactly(data: bytes, name: str) -> str:
    """Any Unicode form is read. A stray byte in UTF-8 is kept, so that it can be written back."""
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding, "surrogateescape" if "utf-8" in encoding else "strict")
    except UnicodeDecodeError:
        raise BccheckError(f"{name}: the UTF-16 or UTF-32 text is damaged or cut off") from None


def with_plain_line_endings(text: str) -> str:
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _gunzip(data: bytes, name: str, limit: int) -> bytes:
    import gzip

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            return file.read(limit + 1)
    except (EOFError, OSError, zlib.error) as error:
        raise BccheckError(f"{name}: the gzip data is damaged or cut off ({error})") from None


def decode_source(data: bytes, name: str) -> str:
    return decode_python(data, name) if name.endswith(".py") else decode(data, name)


def decode_python(data: bytes, name: str) -> str:
    """Python source names its own encoding, and is read as Python reads it."""
    try:
        return with_plain_line_endings(data.decode(python_encoding(data), "replace"))
    except (SyntaxError, ValueError, LookupError) as error:
        raise BccheckError(f"{name}: the file cannot be decoded: {error}") from None


def python_encoding(data: bytes) -> str:
    import tokenize

    # Python lets a stray byte stand in a comment, though `tokenize` would refuse one.
    lines = (line.decode(errors="replace").encode() for line in io.BytesIO(data))
    return tokenize.detect_encoding(lines.__next__)[0]
