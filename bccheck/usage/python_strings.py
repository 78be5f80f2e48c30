"""The strings that a Python expression may stand for, going by assignments and loops."""

import ast
from collections import defaultdict
from itertools import islice, product

from bccheck.usage.visible_calls import dotted_name

UNKNOWN = "?"
_MOST = 4096


class Strings:
    """Takes no account of scopes: a name stands for all that it is ever bound to."""

    def __init__(self) -> None:
        self._values: dict[str, list[ast.expr]] = defaultdict(list)

    def assign(self, target: ast.expr, value: ast.expr) -> None:
        name = ".".join(dotted_name(target))
        if name and len(self._values[name]) < _MOST:
            self._values[name].append(value)

    def loop(self, target: ast.expr, iterable: ast.expr) -> None:
        match iterable, target:
            case ast.Call(ast.Attribute(iterable, "items")), ast.Tuple([target, _]):
                pass
            case ast.Call(ast.Attribute(iterable, "keys")), _:
                pass
        for collection in self.values_of(iterable):
            items = getattr(collection, "keys", None) or getattr(collection, "elts", None)
            for item in items or [ast.Name(UNKNOWN)]:
                if isinstance(target, ast.Tuple) and isinstance(item, ast.Tuple | ast.List):
                    for each, value in zip(target.elts, item.elts, strict=False):
                        self.assign(each, value)
                elif item:
                    self.assign(target, item)

    def values_of(self, node: ast.expr) -> list[ast.expr]:
        return list(self._values.get(".".join(dotted_name(node))) or [node])

    def of(self, node: ast.expr) -> list[str]:
        """A part that is not known reads as UNKNOWN."""
        texts = (text for value in self.values_of(node) for text in self._joined(value))
        return list(islice(texts, _MOST))

    def _joined(self, node: ast.expr) -> list[str]:
        match node:
            case ast.JoinedStr(values=values):
                parts = [v.value if isinstance(v, ast.FormattedValue) else v for v in values]
            case ast.BinOp(left, ast.Add(), right):
                parts = [left, right]
            case _:
                return [_literal(node)]
        choices = ([_literal(value) for value in self.values_of(part)] for part in parts)
        return ["".join(pieces) for pieces in islice(product(*choices), _MOST)]


def _literal(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else UNKNOWN
