"""Text as GitHub-flavoured Markdown, in which what users wrote stays text."""

from __future__ import annotations

import re

from bccheck.model.findings import Finding
from bccheck.reports.escapes import printable


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def plain(text: str) -> str:
    """Users' words. GitHub links mentions and addresses even when they are escaped."""
    pieces = re.split(r"(\S*(?:@|://|www\.)\S*)", printable(text))
    escaped = (re.sub(r"([\\`*_\[\]<>&|~$#!])", r"\\\1", piece) for piece in pieces)
    return "".join(code(pieces[i]) if i % 2 else piece for i, piece in enumerate(escaped))


def prose(text: str) -> str:
    """Our own sentences, whose backticks are meant."""
    pieces = re.split(r"`([^`]+)`", text)
    return "".join(code(piece) if i % 2 else plain(piece) for i, piece in enumerate(pieces))


def diff_block(finding: Finding) -> list[str]:
    sides = (("-", finding.old), ("+", finding.new))
    return ["  ```diff", *(f"  {sign} {printable(text)}" for sign, text in sides if text), "  ```"]
