"""Turns a string that source code registers into a fact."""

import re

from bccheck.model.facts import Declaration, Kind, Role, Site, Unknown, Use
from bccheck.model.location import Location, Piece
from bccheck.schema.names import name_of

_WHOLE_SCHEMA = re.compile(
    r"\s*[\w:.]+\(\s*(?:\)|\*,|(?:Tensor|Sym[A-Z]\w+|Scalar\w*|int|float|bool|str)[ ?!(\[][^:]*\))"
    r"\s*->[^:;{}]+"
)
_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""


def looks_like_schema(text: str) -> bool:
    return re.match(r"\s*[\w:.]+\s*\(", text) is not None and "->" in text


_NAME_OF_A_USE = re.compile(r"\s*(?:(\w+)::)?([A-Za-z_]\w*)(?:\.(\w*))?\s*(?:\(|\Z)")


def declare(
    written: str,
    namespace: str,
    location: Location,
    site: Site,
    pieces: tuple[Piece, ...],
    placeholder: str = "",
) -> Declaration:
    """The declaration that a library makes of a string. An empty `namespace` is not known."""
    text = _on_one_line(written)
    refusal = "a line break may stand only inside brackets" if _breaks_outside(written) else ""
    own_namespace = re.match(r"(\w+) ?: ?:", text)
    if own_namespace is None:
        text = f"{namespace or placeholder}::{text}"
    elif namespace and own_namespace[1] != namespace:
        refusal = f"it names the namespace `{own_namespace[1]}` in a library for `{namespace}`"
    if namespace or own_namespace:
        placeholder = ""
    return Declaration(text, *location, site, frozenset(), pieces, refusal, placeholder)


def tags_in(source: str) -> frozenset[str]:
    """The tags with which an operator may return what it writes to, and still be compiled."""
    return frozenset(re.findall(r"\bTag(?:\.|::)(inplace|out)\b", source))


def computed_use(location: Location, kind: Kind = "kernel", namespace: str = "") -> Use:
    """A use whose operator text cannot tell. It has no name."""
    role = Role.CALLER if kind == "call" else Role.KERNEL
    reason = "the name of its operator is computed"
    return Use(namespace, "", None, role, location, kind=kind, reason=reason)


def named_use(text: str, namespace: str, role: Role, location: Location) -> Use | None:
    """From `[ns::]name[.overload]`. Only in a plain list does a bare name mean every overload."""
    match = _NAME_OF_A_USE.match(text)
    if match is None:
        return None
    overload: str | None = "" if match[3] in (None, "default") else match[3]
    if match[3] is None and role is Role.LISTED and "(" not in text:
        overload = None
    return Use(match[1] or namespace, match[2], overload, role, location)


def stored_use(name: str, overload: str, role: Role, location: Location) -> Use:
    """For a model that stores the name and the overload apart. Raises ValueError."""
    use = named_use(f"{name}.{overload}", "", role, location)
    if use is None or not use.namespace:
        raise ValueError(f"it calls `{name[:60]}`, which is no operator's name")
    return use


def name_in(written: str, namespace: str) -> str:
    """The operator that the start of a partly known schema names, or nothing."""
    match = re.match(r"\s*(?:(\w+)::)?(\w+(?:\.\w+)?)\s*(?:\(|\Z)", written)
    if match is None:
        return ""
    owner = match[1] or namespace
    return f"{owner}::{match[2]}" if owner else match[2]


def _on_one_line(written: str) -> str:
    if "\n" not in written and "#" not in written:
        return written.strip()
    spaces = rf"({_STRING})|(?:\s|\\\n|#(?! type:)[^\n]*)+"

    def closed_up(match: re.Match[str]) -> str:
        is_inside = written.endswith("(", 0, match.start()) or written.startswith(")", match.end())
        return match[1] or ("" if is_inside else " ")

    return re.sub(spaces, closed_up, written).strip()


def _breaks_outside(written: str) -> bool:
    if "\n" not in written:
        return False
    depth = 0
    for character in re.sub(rf"{_STRING}|\\\n|#[^\n]*", "", written).strip():
        if character in "([":
            depth += 1
        elif character in ")]":
            depth -= 1
        elif character == "\n" and depth == 0:
            return True
    return False


def quoted_schema(text: str, location: Location) -> list[Unknown]:
    """The fact that a literal has a schema's shape, if it has. PyTorch's own are only quoted."""
    if (
        len(text) < 8
        or not _WHOLE_SCHEMA.fullmatch(text)
        or name_of(text).namespace in ("aten", "prim")
    ):
        return []
    reason = "this schema may be registered by a declaration that is computed"
    name = name_of(text)
    found = Unknown(location, reason, "", location.path, _on_one_line(text))
    return [found._replace(could_be=f"{name.namespace or '*'}::{name.name}")]
