"""Says in a person's words why a library cannot load, and what to install instead."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence, Set
from functools import cache
from itertools import pairwise

from bccheck.common.matching import group
from bccheck.model.findings import Obstacle
from bccheck.model.location import Location
from bccheck.readers import symbols
from bccheck.releases.store import Row, bundled
from bccheck.schema.names import name_of
from bccheck.schema.parser import parse

_MOST_NAMED = 5


def of_libraries(absent: Sequence[str], place: Location) -> Obstacle:
    name = min(absent, key=lambda each: (not symbols.platform_of(each), each))
    if platform := symbols.platform_of(name):
        message = f"it is built for {platform}: it needs {name}, which this PyTorch lacks"
        fix = f"install a PyTorch for {platform}, or a build of the package without {platform}"
        return Obstacle("", message, place, fix)
    return Obstacle("", f"it needs {name}, which this PyTorch lacks", place)


def of_symbols(missing: Set[str], path: str, version: str, has_old_abi: bool) -> Iterator[Obstacle]:
    """`has_old_abi` is said of the PyTorch."""
    place, fix = Location(path, 1), f"install or make a build for PyTorch {version}"
    if has_old_abi:
        of_other_abi = [each for each in missing if "cxx11" in each]
    else:
        of_other_abi = list(filter(symbols.has_old_string, missing))
    if of_other_abi:
        age, flag = ("new", 0) if has_old_abi else ("old", 1)
        message = f"it is built for the {age} C++ ABI: it needs another {_named(of_other_abi)}"
        yield Obstacle("", message, place, f"{fix}, with _GLIBCXX_USE_CXX11_ABI={flag}")
        return
    others = []
    for symbol in sorted(missing):
        match symbols.parts_of(symbol):
            case ["at", "_ops", operator, *_] if operator in _operators():
                op = str(name_of(_operators()[operator][0].text))
                yield Obstacle(op, _story_of(operator), place, fix)
            case _:
                others.append(symbol)
    if others:
        yield Obstacle("", f"it needs {_named(others)}, which this PyTorch lacks", place, fix)


def _named(missing: Sequence[str]) -> str:
    names = sorted({f"`{'::'.join(symbols.parts_of(each))}`" for each in missing})
    others = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {others:,} more" if others > 0 else "")


@cache
def _operators() -> dict[str, list[Row]]:
    """ATen's, by their names in `at::_ops`, where an underscore stands before the overload."""
    rows = (row for row in bundled().rows if row.in_yaml)
    return group(rows, lambda row: re.sub(r"aten::|\(.*", "", row.text).replace(".", "_"))


def _story_of(operator: str) -> str:
    """The symbol holds the types of the arguments, so only a change of those renames it."""

    def signature_in(release: str) -> Hashable:
        rows = (row for row in _operators()[operator] if row.releases & bundled().bit(release))
        schemas = (parse(row.text) for row in rows)
        return tuple((a.type, a.is_mutated) for each in schemas for a in each.arguments) or None

    steps = []
    for before, after in pairwise(bundled().builds):
        was, now = signature_in(before), signature_in(after)
        if was != now:
            steps.append(f"{'changed' if was and now else 'came' if now else 'left'} in {after}")
    story = f", which {' and '.join(steps)}" if steps else ""
    return f"it is built for another form of this operator{story}"
