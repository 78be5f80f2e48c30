"""ExecuTorch programs. The numbers are those of fields in its `schema/program.fbs`."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import NOTHING, UNSEEN, Call, Value
from bccheck.readers.models.tables import Table
from bccheck.readers.schema_text import stored_use

_PLANS = 1
_VALUES, _CHAINS, _OPERATORS, _DELEGATES = 2, 5, 6, 7
_INSTRUCTIONS = 2
_KERNEL_CALL = 1
_BUILT_IN = ("executorch_prim", "dim_order_ops")
"""ExecuTorch itself has these, so they are judged only if an input declares them."""
_TENSOR, _INT, _BOOL, _FLOAT = Value("Tensor"), Value("int"), Value("bool"), Value("float")
# Only the kind of a value decides whether a kernel takes it, so a list has one item of its kind.
_VALUE_OF_TAG = {
    1: NOTHING,
    2: _INT,
    3: _BOOL,
    4: _FLOAT,
    5: _TENSOR,
    6: Value("str"),
    7: Value("list", (_INT,)),
    8: Value("list", (_FLOAT,)),
    9: Value("list", (_BOOL,)),
    10: Value("list", (_TENSOR,)),
    11: Value("list", (_TENSOR, NOTHING)),
}
# The header's mark and length, the size of the program, and the start and size of the segments.
_HEADER = struct.Struct("<4sIQQQ")
_HEADER_START = 8


def require_whole(head: bytes, size: int) -> None:
    """Weights and delegates lie after the program, where nothing else would miss them."""
    padded = head.ljust(_HEADER_START + _HEADER.size, b"\0")
    mark, length, program, start, segments = _HEADER.unpack_from(padded, _HEADER_START)
    end = start + segments if length >= _HEADER.size else start
    if mark == b"eh00" and max(program, end) > size:
        raise ValueError("it is cut off")


def delegates(root: Table) -> list[str]:
    return [each.text(0) for plan in root.tables(_PLANS) for each in plan.tables(_DELEGATES)]


def uses(root: Table, location: Location) -> Iterator[Use]:
    plans = root.tables(_PLANS)
    if not plans:
        raise ValueError("it holds no program")
    for plan in plans:
        operators = [
            stored_use(each.text(0), each.text(1), Role.EXECUTORCH, location)
            for each in plan.tables(_OPERATORS)
        ]
        for index, given in dict.fromkeys(_calls(plan)):
            use = operators[index]
            if use.namespace != "executorch_prim":  # Those are written by hand, each in its way.
                use = use._replace(call=Call(given[:-1], {}))  # The last is for the result.
            yield use._replace(is_tentative=use.namespace in _BUILT_IN)


def _calls(plan: Table) -> Iterator[tuple[int, tuple[Value, ...]]]:
    values = [_VALUE_OF_TAG.get(each.tag(0), UNSEEN) for each in plan.tables(_VALUES)]
    for chain in plan.tables(_CHAINS):
        for instruction in chain.tables(_INSTRUCTIONS):
            if instruction.tag(0) == _KERNEL_CALL:
                call = instruction.table(1)
                indices = [call.integer(0), *call.integers(1)]
                if min(indices) < 0:
                    raise ValueError("it is damaged")
                yield indices[0], tuple(values[index] for index in indices[1:])
