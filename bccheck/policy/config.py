"""Reads bccheck.yaml."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from bccheck.common import limits
from bccheck.common.files import read_file
from bccheck.policy.profiles import FORWARD_LEVELS, LEVELS, PROFILES, rule_problem
from bccheck.readers.options import BuildMacro, Converter, Wrapper

if TYPE_CHECKING:
    from bccheck.common.yaml_nodes import Node
    from bccheck.policy.document import Document


class Config(NamedTuple):
    """All but the last two fields are the keys. Paths are relative to the working directory."""

    sources: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    profile: str | None = None
    forward: str | None = None
    rules: Mapping[str, str] = {}
    allowlist: str | None = None
    macros: tuple[BuildMacro, ...] = ()
    wrappers: tuple[Wrapper, ...] = ()
    ignore: tuple[str, ...] = ()
    internal: tuple[str, ...] = ()
    fail_on_unknown: bool = False
    released: str | None = None
    uses_in: tuple[str, ...] = ()
    converters: tuple[Converter, ...] = ()
    compile: bool = False
    written_sources: tuple[str, ...] = ()
    written_uses_in: tuple[str, ...] = ()
    """`sources` and `uses_in`, relative to the config's own folder."""


def load_config(path: str) -> Config:
    return parse_config(read_file(path), path)


def parse_config(data: bytes, path: str) -> Config:
    from bccheck.policy.document import Document
    from bccheck.readers.text import decode

    document = Document(decode(data, path, limits.YAML_BYTES), path, Config._fields[:-2])
    fields = document.fields

    def written(key: str) -> tuple[str, ...]:
        return tuple(text.replace("\\", "/") for text in document.texts(key))

    def paths(key: str) -> tuple[str, ...]:
        return tuple(os.path.normpath(os.path.join(os.path.dirname(path), p)) for p in written(key))

    def choice(key: str, choices: tuple[str, ...]) -> str | None:
        return document.choice(fields[key], key, choices) if key in fields else None

    if "allowlist" in fields:
        document.text(fields["allowlist"], "allowlist")

    return Config(
        sources=paths("sources"),
        written_sources=written("sources"),
        uses_in=paths("uses_in"),
        written_uses_in=written("uses_in"),
        exclude=document.texts("exclude"),
        profile=choice("profile", PROFILES),
        forward=choice("forward", tuple(FORWARD_LEVELS)),
        rules=_rules(document, fields.get("rules")),
        allowlist=next(iter(paths("allowlist")), None),
        macros=_macros(document, fields.get("macros")),
        wrappers=tuple(_wrapper(document, node) for node in document.items("wrappers")),
        converters=tuple(_converter(document, node) for node in document.items("converters")),
        compile=document.truth(fields.get("compile"), "compile"),
        ignore=tuple(map(with_namespace, document.texts("ignore"))),
        internal=tuple(map(with_namespace, document.texts("internal"))),
        fail_on_unknown=document.truth(fields.get("fail_on_unknown"), "fail_on_unknown"),
        released=_released(document, fields.get("released")),
    )


def _released(document: Document, node: Node | None) -> str | None:
    """A path is relative to the config. Anything else is a revision or a release."""
    if node is None:
        return None
    written = document.text(node, "released")
    beside = os.path.normpath(os.path.join(os.path.dirname(document.path), written))
    return beside if os.path.exists(beside) else written


def with_namespace(pattern: str) -> str:
    """A glob with no `::` applies in every namespace."""
    return pattern if "::" in pattern else f"*::{pattern}"


def _section(document: Document, node: Node | None) -> dict[str, Node]:
    return document.mapping(node) if node and node.value != [] else {}


def _rules(document: Document, node: Node | None) -> dict[str, str]:
    levels = {}
    for rule_id, level in _section(document, node).items():
        document.require(level, rule_problem(rule_id))
        levels[rule_id] = document.choice(level, "level", LEVELS)
    return levels


def macro_problem(name: str) -> str:
    return "" if re.fullmatch(r"[A-Za-z_]\w*", name) else f"`{name}` is not the name of a macro"


def _macros(document: Document, node: Node | None, path: str = "") -> tuple[BuildMacro, ...]:
    """A key whose value is a mapping is a path, and its macros come after those for all files."""
    general: list[BuildMacro] = []
    by_path: list[BuildMacro] = []
    for name, value in _section(document, node).items():
        if value.keys is not None and not path:
            folder = name.replace("\\", "/").removeprefix("./").strip("/")
            by_path += _macros(document, value, folder)
        else:
            document.require(value, macro_problem(name))
            general.append(BuildMacro(name, document.text(value, name), path))
    return (*general, *sorted(by_path, key=lambda macro: len(macro.path)))


def _wrapper(document: Document, node: Node) -> Wrapper:
    if isinstance(node.value, str):
        return Wrapper(node.text)
    fields = document.mapping(node, Wrapper._fields)
    if "name" not in fields:
        raise document.error(node, "a wrapper needs a `name`")
    texts = {key: document.text(value, key) for key, value in fields.items()}
    if "named_by" in fields:
        texts["named_by"] = document.choice(fields["named_by"], "named_by", ("function", "string"))
    return Wrapper(**texts)


def _converter(document: Document, node: Node) -> Converter:
    fields = document.mapping(node, Converter._fields)
    if "name" not in fields:
        raise document.error(node, "a converter needs a `name`")
    return Converter(**{key: document.text(value, key) for key, value in fields.items()})
