"""The answer of `uses`, as text and as JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import get_args

from bccheck.common.errors import counted
from bccheck.common.matching import group
from bccheck.model.facts import Kind
from bccheck.model.findings import Uses
from bccheck.reports.escapes import as_json
from bccheck.reports.json import as_data
from bccheck.reports.wording import describe_unknown, describe_uses
from bccheck.schema.names import packet_of

_LONGEST_SOURCE = 60


def render_json(found: Uses) -> str:
    lists = {key: list(map(as_data, items)) for key, items in found._asdict().items()}
    return as_json({"version": 1, **lists})


def lines_of(found: Uses) -> Iterator[str]:
    """The overloads of each operator, and under them its uses."""
    operators = group(found.operators, lambda each: packet_of(each.op))
    uses = group(found.uses, lambda each: packet_of(each.op or ""))
    for packet in sorted(operators.keys() | uses.keys(), key=lambda name: (not name, name)):
        for operator in operators.get(packet, ()):
            yield operator.schema
            yield f"  {'declared':15}{operator.location}"
        if packet not in operators:
            yield packet or "(operators whose names are computed)"
        for use in sorted(uses.get(packet, ()), key=lambda use: get_args(Kind).index(use.kind)):
            overload = f" [{use.op}]" if use.op and use.op != packet else ""
            source = textwrap.shorten(use.source, _LONGEST_SOURCE, placeholder=" ...")
            yield f"  {use.kind:15}{use.location}{overload}  {source}".rstrip()
            if use.reason:
                yield f"{'':17}not checked: {use.reason}"
        yield ""
    yield from (f"unknown {each.location}: {describe_unknown(each)}" for each in found.unknowns)
    checked = sum(use.checked for use in found.uses)
    counts = describe_uses(checked, len(found.uses) - checked) or "no uses"
    yield f"{counted(len({each.op for each in found.operators}), 'schema')}; {counts}"
