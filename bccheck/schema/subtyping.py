"""PyTorch's view of types: what it compares, and which fits which."""

from functools import lru_cache

from bccheck.schema.model import ENUMS, INT, NONE, OPTIONAL, TUPLE, Type

_ANY_VARIABLE = Type("t")
_SCALAR = Type("Scalar")
_NUMBERS = frozenset({INT, Type("float"), Type("complex")})


@lru_cache(maxsize=4096)
def compared(written: Type) -> Type:
    """The type that PyTorch compares: enums and SymInt are int, and variables are all alike."""
    if written.name == "SymInt" or written.name in ENUMS:
        return INT
    if written.is_variable:
        return _ANY_VARIABLE
    return Type(written.name, tuple(map(compared, written.members)))


def optional_of(member: Type) -> Type:
    return member if member.name == OPTIONAL else Type(OPTIONAL, (member,))


def union_of(members: tuple[Type, ...]) -> Type | None:
    """The flattened union, or None when it has too few distinct members to be one."""
    flat = frozenset().union(*map(_alternatives, members))
    if len(flat) < 2 or Type("Any") in flat:
        return None
    if flat >= _NUMBERS:
        flat = flat - _NUMBERS | {_SCALAR}
    if len(flat) == 2 and NONE in flat:
        return optional_of(next(iter(flat - {NONE})))
    return Type("Union", tuple(sorted(flat)))


def _alternatives(whole: Type) -> frozenset[Type]:
    if whole == _SCALAR:
        return _NUMBERS
    if whole.name == OPTIONAL:
        return _alternatives(whole.members[0]) | {NONE}
    if whole.name == "Union":
        return frozenset().union(*map(_alternatives, whole.members))
    return frozenset({whole})


def is_subtype(narrow: Type, wide: Type) -> bool:
    """Whether PyTorch lets a value of `narrow` stand for `wide`. Both are compared types."""
    if narrow == wide or wide.name == "Any":
        return True
    if wide.name == OPTIONAL:
        return all(
            member == NONE or is_subtype(member, wide.members[0])
            for member in _alternatives(narrow)
        )
    if wide.name == "Union":
        # PyTorch does not look inside an optional union.
        if narrow.name == OPTIONAL and narrow.members[0].name == "Union":
            return False
        return all(
            any(is_subtype(member, option) for option in _alternatives(wide))
            for member in _alternatives(narrow)
        )
    if wide == _SCALAR:
        return _alternatives(narrow) <= _NUMBERS
    if wide.name == "AnyClassType":
        return narrow.is_class
    if narrow.name == wide.name and narrow.name in (TUPLE, "Future", "Await"):
        return len(narrow.members) == len(wide.members) and all(
            map(is_subtype, narrow.members, wide.members)
        )
    return False
