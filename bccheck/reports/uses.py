"""The answer of `uses`, as text and as JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import get_args

from bccheck.common.errors import counted
from bccheck.common.matching import group
from bccheck.model.facts import Kind
from bccheck.model.findings import ListedOperator, ListedUse, Uses
from bccheck.reports.escapes import as_json
from bccheck.reports.json import as_data
from bccheck.reports.wording import describe_unknown, describe_uses
from bccheck.schema.names import packet_of

_LONGEST_SOURCE = 60
# A kernel or a fake under the bare name is that of the default overload, but these need not be.
_OF_ANY_OVERLOAD = ("call", "lookup", "decomposition", "converter")


def render_json(found: Uses) -> str:
    lists = {key: list(map(as_data, items)) for key, items in found._asdict().items()}
    return as_json({"version": 1, **lists})


def lines_of(found: Uses) -> Iterator[str]:
    """A paragraph for each operator."""
    operators = group(found.operators, lambda each: packet_of(each.op))
    uses = group(found.uses, lambda each: packet_of(each.op or ""))
    for packet in sorted(operators.keys() | uses.keys(), key=lambda name: (not name, name)):
        yield from _overloads(packet, operators[packet], uses[packet])
        yield ""
    yield from (f"unknown {each.location}: {describe_unknown(each)}" for each in found.unknowns)
    checked = sum(use.checked for use in found.uses)
    counts = describe_uses(checked, len(found.uses) - checked) or "no uses"
    yield f"{counted(len({each.op for each in found.operators}), 'schema')}; {counts}"


def _overloads(name: str, operators: list[ListedOperator], uses: list[ListedUse]) -> Iterator[str]:
    """Each overload with its own uses, and then the uses that choose among them."""
    declared = group(operators, lambda operator: operator.op)
    is_overloaded = any(op != name for op in declared)

    def heading_of(use: ListedUse) -> str:
        is_bare = use.op == name and not use.source.partition("(")[0].endswith(".default")
        if is_overloaded and is_bare and use.kind in _OF_ANY_OVERLOAD:
            return f"{name} (the use chooses the overload)"
        return use.op or "(operators whose names are computed)"

    by_heading = group(sorted(uses, key=lambda use: get_args(Kind).index(use.kind)), heading_of)
    for heading in {**declared, **by_heading}:
        if heading not in declared:
            yield heading
        for operator in declared[heading]:
            yield operator.schema
            yield f"  {'declared':15}{operator.location}"
        for use in by_heading[heading]:
            source = textwrap.shorten(use.source, _LONGEST_SOURCE, placeholder=" ...")
            yield f"  {use.kind:15}{use.location}  {source}".rstrip()
            if use.reason:
                yield f"{'':17}not checked: {use.reason}"
