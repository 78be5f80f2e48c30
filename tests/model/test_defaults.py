"""A field that is left out claims nothing: it is None if it may be, and else false or empty.

Readers and programs fill in only what they know, and rules compare facts whole.
"""

from collections.abc import Collection, Mapping, Sequence, Set
from typing import Any, get_args, get_origin, get_type_hints

import pytest

from bccheck.model import facts, findings, location, signatures, snapshot

RECORDS = [
    each
    for module in (facts, findings, location, signatures, snapshot)
    for each in vars(module).values()
    if isinstance(each, type) and issubclass(each, tuple) and each.__module__ == module.__name__
]
# Here the usual case is not the empty one.
EXCEPTIONS = {
    "Site": {"condition": True},
    "Handover": {"condition": True, "may_declare": True},
    "Unknown": {"could_be": "*"},
    "Use": {"kind": "kernel"},
    "Parameter": {"by_position": True, "by_name": True},
    "PythonKernel": {"kind": "kernel"},
    "Presentation": {"is_repeatable": True, "folder": ".", "is_work_tree": True},
    "Snapshot": {"order": snapshot.Order.KEPT},
}
CONCRETE = {Collection: tuple, Sequence: tuple, Mapping: dict, Set: frozenset}


def empty(annotation):
    if annotation is Any or type(None) in get_args(annotation):
        return None
    kind = get_origin(annotation) or annotation
    return CONCRETE.get(kind, kind)()


@pytest.mark.parametrize("record", RECORDS)
def test_a_default_is_the_empty_value_of_its_type(record):
    annotations, exceptions = get_type_hints(record), EXCEPTIONS.get(record.__name__, {})
    for name, default in record._field_defaults.items():
        if not callable(default):
            expected = exceptions[name] if name in exceptions else empty(annotations[name])
            assert (name, default, type(default)) == (name, expected, type(expected))


def test_a_plain_dump_lacks_nothing():
    assert findings.Dump(["d::f() -> ()"]).unknowns == ()
