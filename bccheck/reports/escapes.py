"""Makes users' text safe to print, in every format."""

from __future__ import annotations

import contextlib


def printable(text: str) -> str:
    """One line that no terminal or CI runner takes for a command."""
    if not text.isprintable():
        with contextlib.suppress(UnicodeError):  # In a C locale a path's UTF-8 arrives undecoded.
            text = text.encode(errors="surrogateescape").decode()
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return text.replace("##[", r"#\x23[")


def as_json(data: object) -> str:
    import json

    return json.dumps(data, indent=2).replace("##[", r"#\u0023[") + "\n"


def fingerprint(*parts: object) -> str:
    """The same for the same finding, wherever in its file the line moves to."""
    import hashlib

    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
