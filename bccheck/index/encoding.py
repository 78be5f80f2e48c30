"""Facts as JSON, for the cache. Loading it can make nothing but facts."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Any

from bccheck.model import facts
from bccheck.model.facts import Reading, Role
from bccheck.model.location import Location
from bccheck.model.signatures import Call, Parameter, Value

_RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (*vars(facts).values(), Parameter, Call, Value, Location)
    if isinstance(kind, type) and issubclass(kind, tuple)
}


def encode(reading: Reading) -> str:
    """A reading as JSON. Equal facts give equal text, and no facts an empty one."""
    return json.dumps(_plain(reading), separators=(",", ":")) if reading != Reading() else ""


@lru_cache(maxsize=4096)
def decode(text: str) -> Reading:
    reading: Reading = _restored(json.loads(text)) if text else Reading()
    return reading


def _plain(value: Any) -> Any:
    """Anything but a string, a number or None becomes a list that starts with its type's name."""
    if isinstance(value, tuple):
        return [type(value).__name__, *map(_plain, value)]
    if isinstance(value, frozenset):
        return ["frozenset", *map(_plain, sorted(value))]
    if isinstance(value, dict):
        return ["dict", *map(_plain, value.items())]
    if isinstance(value, complex):
        return ["complex", value.real, value.imag]
    return ["Role", value.name] if isinstance(value, Role) else value


def _restored(value: list[Any]) -> Any:
    # Most values are plain, and the hook spends much of its time here, so those get no call.
    kind, *items = [_restored(each) if type(each) is list else each for each in value]
    if kind in _RECORDS:
        return _RECORDS[kind]._make(items)
    if kind == "complex":
        return complex(*items)
    if kind == "Role":
        return Role[items[0]]
    return {"tuple": tuple, "frozenset": frozenset, "dict": dict}[kind](items)
