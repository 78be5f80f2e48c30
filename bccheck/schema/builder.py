"""Turns the grammar's trees into the model, refusing what has no meaning."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from bccheck.common import limits
from bccheck.common.errors import did_you_mean
from bccheck.schema import dialect as words
from bccheck.schema.defaults import build_default
from bccheck.schema.dialect import Dialect, SchemaError
from bccheck.schema.model import LIST, NONE, TUPLE, Alias, Argument, Schema, Type
from bccheck.schema.subtyping import compared, optional_of, union_of

if TYPE_CHECKING:
    from lark import Token

Item = Argument | str
"""An argument, or one of the marks `*` and `...`."""


class MisplacedItem(Exception):
    def __init__(self, problem: str, index: int) -> None:
        self.problem = problem
        self.index = index


def arrange(items: Sequence[Item]) -> tuple[tuple[Argument, ...], bool]:
    """The arguments of a list with its marks applied, and whether it ends in `...`."""
    arguments: list[Argument] = []
    keyword_only = defaulted = False
    for index, item in enumerate(items):
        if not isinstance(item, str):
            if item.default is not None:
                defaulted = True
            elif defaulted and not keyword_only and item.type.name != LIST:
                problem = f"`{item.name}` needs a default, as it follows an argument that has one"
                raise MisplacedItem(problem, index)
            arguments.append(Argument._make((*item[:-1], True)) if keyword_only else item)
        elif item == "*":
            keyword_only = True
        elif index + 1 < len(items):
            raise MisplacedItem("nothing may follow `...`", index + 1)
        elif defaulted:
            raise MisplacedItem("`...` cannot follow an argument with a default", index)
        else:
            return tuple(arguments), True
    return tuple(arguments), False


class Builder:
    """Builds one schema, or one piece of it: bare `!` marks are numbered across the whole."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._bare_marks: Iterator[int] = itertools.count()

    def schema(self, tree: Any) -> Schema:
        head, argument_list, return_list = tree.children
        namespace, name, overload = map(_name, head.children)
        if overload == "default" or overload.startswith("__"):
            problem = "an overload cannot be named `default` or start with `__`"
            raise SchemaError(problem, head.children[2].start_pos)
        arguments, is_vararg = self._listed(argument_list)
        returns, is_varret = self._listed(return_list)
        return Schema(namespace, name, overload, arguments, returns, is_vararg, is_varret)

    def _listed(self, tree: Any) -> tuple[tuple[Argument, ...], bool]:
        nodes = tree.children
        try:
            return arrange([str(n) if isinstance(n, str) else self._argument(n) for n in nodes])
        except MisplacedItem as error:
            raise SchemaError(error.problem, _start(nodes[error.index])) from None

    def _argument(self, tree: Any) -> Argument:
        type_tree, name, *default = tree.children
        argument = self.typed(type_tree)._replace(name=_name(name))
        return self.defaulted(argument, default[0]) if any(default) else argument

    def typed(self, tree: Any) -> Argument:
        written, alias, size = self._type(tree, depth=0)
        return Argument("", written, compared(written), size, alias)

    def defaulted(self, argument: Argument, tree: Any) -> Argument:
        return argument._replace(default=build_default(tree.children[0], argument, self._dialect))

    def _type(self, tree: Any, depth: int) -> tuple[Type, Alias | None, int | None]:
        atom, *suffixes = tree.children
        lists = sum(_kind(suffix) == "list" for suffix in suffixes)
        if depth + lists > limits.TYPE_DEPTH:
            raise SchemaError(f"types nest at most {limits.TYPE_DEPTH} deep", _start(atom))
        built = self._atom(atom, depth + lists)
        alias: Alias | None = None
        size = None
        last = "atom" if _can_be_annotated(built) else "closed atom"
        for index, suffix in enumerate(suffixes):
            kind = _kind(suffix)
            if size is not None and (kind == "list" or last == "?"):
                raise SchemaError("only the outermost list can have a size", _start(suffix))
            if kind == "?":
                if built == NONE:
                    raise SchemaError("`None` cannot be optional", _start(suffix))
                built = optional_of(built)
            elif kind == "list":
                size = _size(suffix.children[1], depth)
                built = Type(LIST, (built,))
                alias = alias and Alias(is_write=alias.is_write, element=alias)
            else:
                on_element = index + 1 < len(suffixes) and _kind(suffixes[index + 1]) == "list"
                if last == "?" and on_element and alias is None and _can_be_annotated(built):
                    self._dialect.tolerate("write the annotation before the `?`", _start(suffix))
                elif last not in ("atom", "list"):
                    hint = "; write it before the `?`" if last == "?" else ""
                    raise SchemaError(f"an annotation cannot stand here{hint}", _start(suffix))
                own = self._alias(suffix, may_be_empty=last == "list" and on_element)
                alias = own._replace(element=alias.element if alias else None)
            last = kind
        return built, alias, size

    def _atom(self, tree: Any, depth: int) -> Type:
        if tree.data == "named":
            return self._named(tree.children)
        # Inside a container PyTorch keeps neither annotations nor the written type.
        members = tuple(
            _folded(self._type(child, depth + 1)[0])
            for child in tree.children
            if not isinstance(child, str)
        )
        name = TUPLE if tree.data == "tuple" else str(tree.children[0])
        if name == "Dict" and members[0].name not in words.DICT_KEYS:
            keys = ", ".join(sorted(words.DICT_KEYS))
            raise SchemaError(f"expected a key type: {keys}", _start(tree.children[2]))
        if name != "Union":
            return Type(name, members)
        union = union_of(members)
        if union is None:
            raise SchemaError("a union needs two distinct members, and no `Any`", _start(tree))
        return union

    def _named(self, parts: list[Token]) -> Type:
        name, offset = ".".join(parts), parts[0].start_pos
        if name in words.TYPES_OF_OTHER_VERSIONS:
            self._dialect.tolerate(f"PyTorch 2.13 has no type `{name}`", offset)
        named = Type(words.TYPE_SYNONYMS.get(name, name))
        if named.is_unknown:
            self._dialect.tolerate(f"expected a type, found `{name}`", offset)
            return named
        if named.name in words.TYPE_NAMES or (named.is_class and len(parts) == 5):
            return named
        if named.is_variable and name not in words.RESERVED:
            return named
        hint = did_you_mean(name, words.TYPE_NAMES)
        raise SchemaError(f"expected a type, found `{name}`{hint}", offset)

    def _alias(self, node: Any, may_be_empty: bool) -> Alias:
        if isinstance(node, str):
            return Alias(frozenset({f"${next(self._bare_marks)}"}), is_write=True)
        opening, before_tree, bang, after_tree = node.children
        before = self._sets(before_tree)
        after = before if after_tree is None else self._sets(after_tree)
        if not before or not after:
            is_bare_mark = any(label.startswith("$") for label in before)
            if not is_bare_mark and (before or after or not may_be_empty):
                raise SchemaError("expected the name of an alias set", opening.start_pos + 1)
            self._dialect.tolerate("only the printer writes this annotation", opening.start_pos)
        return Alias(before, after, bang is not None)

    def _sets(self, tree: Any) -> frozenset[str]:
        if "*" in tree.children[:-1]:
            self._dialect.tolerate("no alias set may follow `*`", _start(tree))
        return frozenset(map(_name, tree.children))


def _name(token: Token | None) -> str:
    if token is not None and token in words.RESERVED:
        raise SchemaError(f"expected a name, found the reserved word `{token}`", token.start_pos)
    return "" if token is None else str(token)


def _size(token: Token | None, depth: int) -> int | None:
    if token is None:
        return None
    if depth:
        raise SchemaError("only the outermost list can have a size", token.start_pos)
    digits = token.partition(".")[0]
    if not digits.isdigit() or len(digits) > 9:
        raise SchemaError("expected a list size", token.start_pos)
    return int(digits)


def _can_be_annotated(built: Type) -> bool:
    inner = built.required
    return not inner.is_class and inner.name not in (TUPLE, "Future", "RRef", "Await")


def _folded(written: Type) -> Type:
    core = written.core
    return written if core.is_variable or core.members else written.with_core(compared(core))


def _kind(suffix: Any) -> str:
    return str(suffix if isinstance(suffix, str) else suffix.data)


def _start(node: Any) -> int:
    while not isinstance(node, str):
        node = next(child for child in node.children if child is not None)
    return int(node.start_pos)  # type: ignore[attr-defined]
