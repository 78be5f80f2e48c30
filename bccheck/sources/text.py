"""Bytes as people's tools save them, turned into text."""

import codecs
import zlib

from bccheck import limits
from bccheck.errors import BccheckError
from bccheck.files import too_large

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes, name: str, limit: int = limits.INPUT_BYTES) -> str:
    """Undo gzip, any byte-order mark and any style of line ending."""
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data, name, limit)
    if len(data) > limit:
        raise too_large(name, limit)
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError:
        if encoding_of(data) != "utf-8-sig":
            raise BccheckError(f"{name}: the UTF-16 or UTF-32 text is damaged or cut off") from None
        # Schemas are ASCII, so this is a comment or a reason saved by an older editor.
        text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text


def encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:8]
    if len(head) == 8 and head.count(0) == 4:
        if not any(head[1::2]):
            return "utf-16-le"
        if not any(head[::2]):
            return "utf-16-be"
    return "utf-8-sig"


def _gunzip(data: bytes, name: str, limit: int) -> bytes:
    import gzip
    import io

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            return file.read(limit + 1)
    except (EOFError, OSError, zlib.error) as error:
        raise BccheckError(f"{name}: the gzip data is damaged or cut off ({error})") from None


def decode_python(data: bytes, name: str) -> str:
    """Python source names its own encoding, and is read as Python reads it."""
    from importlib.util import decode_source

    try:
        return decode_source(data)
    except (SyntaxError, ValueError, LookupError) as error:
        raise BccheckError(f"{name}: the file cannot be decoded: {error}") from None
