"""Python that a model stores as text: a pickled FX graph, or the modules of a `torch.package`."""

import ast
import re
from collections.abc import Iterator

from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import Call
from bccheck.readers.project import Unparsable
from bccheck.readers.python.modules import parse_module
from bccheck.readers.python.visible_calls import dotted_name, visible_call

_CALLEE = re.compile(r"(?<![\w.])torch\.[\w.]+(?=\()")


def uses(data: bytes, location: Location, warnings: list[str]) -> list[Use]:
    """FX writes each call on a line of its own, so the pickle around them need not be read."""
    distinct: dict[str, Use] = {}
    for line in data.decode(errors="replace").split("\n"):
        for callee, call in _calls_in(line) if _CALLEE.search(line) else ():
            if use := _use_of(callee, call, location):
                distinct[repr(use)] = use
    found = [use for _, use in sorted(distinct.items())]
    if unseen := sorted({use.op for use in found if not use.call and not use.is_tentative}):
        listed = ", ".join(unseen)
        warnings.append(f"not checked, as its arguments are not seen: {listed} in {location.path}")
    return found


def _calls_in(line: str) -> Iterator[tuple[list[str], Call | None]]:
    try:
        statements = parse_module(line.strip())
    except Unparsable:
        yield from ((callee.split("."), None) for callee in _CALLEE.findall(line))
        return
    for node in ast.walk(statements):
        if isinstance(node, ast.Call):
            call = visible_call(node)
            yield dotted_name(node.func), None if call.is_open else call


def _use_of(callee: list[str], call: Call | None, location: Location) -> Use | None:
    match callee:
        case ["torch", "ops", namespace, name, *rest] if len(rest) < 2:
            overload = "" if rest == ["default"] else next(iter(rest), None)
            use = Use(namespace, name, overload, Role.CALLER, location)
        case ["torch", name] if name.startswith("_"):
            use = Use("aten", name, None, Role.CALLER, location, is_tentative=True)
            call = call and call._replace(is_of_function=True)
        case ["torch", name]:
            return Use("aten", name, None, Role.FUNCTION, location, is_tentative=True, kind="")
        case _:
            return None
    return use._replace(call=call, source=f"{name}(...)", kind="call")
