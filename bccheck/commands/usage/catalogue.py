"""Finds the schemas that a use may mean."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from bccheck.common.matching import group
from bccheck.model.facts import ANY_CLASS, Declaration, Use
from bccheck.model.signatures import Call
from bccheck.releases.store import bundled
from bccheck.rules.compare.calls import bind, passed
from bccheck.rules.compare.values import is_unseen
from bccheck.schema.model import Schema
from bccheck.schema.names import packet_of
from bccheck.schema.parser import parse


class Catalogue:
    """The operators of one side. Only those that are asked for are parsed."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_name = group(texts, lambda text: packet_of(text).rpartition("::")[2])

    def named(self, use: Use) -> list[Schema]:
        """Every schema that the use's name covers."""
        if use.owner:
            methods = map(parse, self._by_name.get(use.name, ()))
            return [s for s in methods if s.owner and use.owner in (ANY_CLASS, s.owner)]
        if use.is_mangled:
            names = [use.name[:cut] for cut, mark in enumerate(f"{use.name}_") if mark == "_"]
            schemas = (parse(text) for name in names for text in self._by_name.get(name, ()))
            return [s for s in schemas if s.namespace == "aten" and _mangled(s) == use.name]
        return [
            schema
            for schema in map(parse, self._by_name.get(use.name, ()))
            if schema.namespace and use.namespace in ("", schema.namespace)
            if use.overload in (None, schema.overload)
        ]

    def reached(self, use: Use) -> list[Schema]:
        """The schemas of that name that the use's call can reach."""
        schemas, call = self.named(use), use.call
        if call is None or len(schemas) < 2:
            return schemas
        shaped = [schema for schema in schemas if passed(call, schema) is not None]
        bound = [schema for schema in shaped if bind(call, schema) is not None]
        likely = [schema for schema in bound if not _needs_a_string(call, schema)]
        return likely or bound or shaped or schemas


def catalogue_of(declarations: Iterable[Declaration]) -> Catalogue:
    return Catalogue(each.text for each in declarations)


@cache
def every_release() -> Catalogue:
    """All that PyTorch has ever had."""
    return Catalogue(row.text for row in bundled().rows)


def _mangled(schema: Schema) -> str:
    return f"{schema.name}_{schema.overload}" if schema.overload else schema.name


def _needs_a_string(call: Call, schema: Schema) -> bool:
    """Where another overload fits too, an unseen `dim` is hardly a dimension's name."""
    return any(
        schema.arguments[index].type.core.name == "str" and is_unseen(value)
        for index, value in (passed(call, schema) or {}).items()
    )
