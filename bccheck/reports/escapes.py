"""Makes users' text safe to print: in a terminal, in JSON and in Markdown."""

import contextlib
import re


def printable(text: str) -> str:
    """One line that no terminal or CI runner takes for a command."""
    if not text.isprintable():
        with contextlib.suppress(UnicodeError):  # In a C locale a path's UTF-8 arrives undecoded.
            text = text.encode(errors="surrogateescape").decode()
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return text.replace("##[", r"#\x23[")


def printable_in_patch(line: str) -> str:
    """Tabs, a byte-order mark and the line's ending are harmless, and a patch must keep them."""
    parts = re.split(r"(\t|\ufeff|\r?\n\Z)", line)
    parts[::2] = map(printable, parts[::2])  # The odd ones are what the line was split at.
    return "".join(parts)


def as_json(data: object) -> str:
    import json

    return json.dumps(data, indent=2).replace("##[", r"#\u0023[") + "\n"


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def plain(text: str) -> str:
    """Users' words. GitHub links mentions and addresses even when they are escaped."""
    pieces = re.split(r"(\S*(?:@|://|www\.)\S*)", printable(text))
    pieces[::2] = (re.sub(r"([\\`*_\[\]<>&|~$#!])", r"\\\1", piece) for piece in pieces[::2])
    pieces[1::2] = map(code, pieces[1::2])
    return "".join(pieces)


def prose(text: str) -> str:
    """Our own sentences, whose backticks are meant."""
    pieces = re.split(r"`([^`]+)`", text)
    return "".join(code(piece) if i % 2 else plain(piece) for i, piece in enumerate(pieces))
