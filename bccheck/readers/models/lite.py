"""Models for the lite interpreter, which list each operator with how many arguments it is given."""

from __future__ import annotations

import pickletools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bccheck.common import limits
from bccheck.model.facts import Requirement, Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import UNSEEN, Call
from bccheck.readers.models.scripted import upgraded
from bccheck.readers.schema_text import stored_use

if TYPE_CHECKING:
    from bccheck.readers.models.tables import Table

# The numbers of fields in PyTorch's `mobile_bytecode.fbs`.
_BYTECODE_VERSION, _VALUES, _OPERATOR_VERSION = 0, 4, 10
_FUNCTION = 16
_OPERATORS = 2
_EVERY_ARGUMENT = -1
_MOST_ARGUMENTS = 1024
_BYTECODE_VERSIONS = range(4, 10)


def facts_of_flatbuffer(root: Table, location: Location) -> Iterator[Use | Requirement]:
    functions = [each.table(1) for each in root.tables(_VALUES) if each.tag(0) == _FUNCTION]
    if not functions:
        raise ValueError("it holds no program")
    yield from _refused(root.integer(_BYTECODE_VERSION), location)
    for function in functions:
        for each in function.tables(_OPERATORS):
            use = _use(location, each.text(0), each.text(1), each.integer(2, _EVERY_ARGUMENT))
            yield upgraded(use, root.integer(_OPERATOR_VERSION))


def _refused(version: int, location: Location) -> Iterator[Requirement]:
    if version not in _BYTECODE_VERSIONS:
        yield Requirement("", f"version {version} of the lite bytecode", location, "")


def facts_of_bytecode(data: bytes, location: Location) -> Iterator[Use | Requirement]:
    """The bytecode is a version, and then for each function `(name, (("operators", ...), ...))`."""
    root = _tuples_in(data)
    items = root if isinstance(root, tuple) else ()
    functions = [each for each in items if isinstance(each, tuple)]
    if not functions:
        raise ValueError("its bytecode holds no program")
    if isinstance(root[0], int):
        yield from _refused(root[0], location)
    count = 0
    for function in functions:
        operators = _operators_of(function)
        count += len(operators) + len(function[1])
        if count > limits.MODEL_ITEMS:
            raise ValueError(f"it has more than the limit of {limits.MODEL_ITEMS:,} items")
        for operator in operators:
            match operator:
                case (str(name), str(overload), int(given)):
                    yield _use(location, name, overload, given)
                case (str(name), str(overload)):
                    yield _use(location, name, overload, _EVERY_ARGUMENT)
                case _:
                    raise ValueError("an operator in its bytecode is malformed")


def _operators_of(function: tuple[Any, ...]) -> tuple[Any, ...]:
    match function:
        case (str(), tuple(parts), *_):
            for part in parts:
                match part:
                    case ("operators", tuple(operators)):
                        return operators
    raise ValueError("a function in its bytecode is malformed")


def _use(location: Location, name: str, overload: str, given: int) -> Use:
    if given > _MOST_ARGUMENTS:
        raise ValueError(f"it gives {name} {given:,} arguments")
    use = stored_use(name, overload, Role.LITE, location)
    return use if given < 0 else use._replace(call=Call((UNSEEN,) * given, {}))


def _tuples_in(data: bytes) -> Any:
    """The tuples, strings and numbers of a pickle, with None for every other object.

    Only its instructions are listed, so nothing is imported or called.
    """
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            if count > limits.MODEL_ITEMS * 4:
                raise ValueError("its bytecode is too long")
            name, before = opcode.name, opcode.stack_before
            if name == "MARK":
                marks.append(len(stack))
            elif name.endswith("PUT") or name == "MEMOIZE":
                memo[len(memo) if argument is None else argument] = stack[-1]
            elif name.endswith("GET"):
                stack.append(memo[argument])
            elif name != "STOP":
                if pickletools.markobject in before:
                    start = marks.pop() - before.index(pickletools.markobject)
                else:
                    start = len(stack) - len(before)
                made = tuple(stack[start:]) if "TUPLE" in name else argument
                stack[start:] = [made] * len(opcode.stack_after)
        return stack[-1]
    except LookupError:
        raise ValueError("its bytecode is damaged") from None
