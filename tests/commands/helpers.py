"""What the tests of the commands share."""

from contextlib import ExitStack
from datetime import date

import pytest

import bccheck
from bccheck.commands.check import Policy, check_snapshots
from bccheck.commands.usage.collect import Usage, collect_uses
from bccheck.index.run import Index
from bccheck.inputs.loader import Loader
from bccheck.model.facts import Declaration, Site, Unknown, Use
from bccheck.model.location import Location
from bccheck.model.signatures import NOTHING, UNSEEN, Call, Value
from bccheck.model.snapshot import Snapshot
from bccheck.readers.options import SourceOptions
from tests.helpers import snapshot, write

TODAY = date(2027, 1, 1)
X = Value("Tensor")
"""A tensor in a stored call."""


def refusal(function, *arguments, **options):
    """The message with which a function of the API refuses its input."""
    with pytest.raises(bccheck.BccheckError) as caught:
        function(*arguments, **options)
    return str(caught.value)


def usage_of(*paths, **options):
    with ExitStack() as resources:
        return collect_uses(paths, Loader(Index, resources), SourceOptions(**options))


def uses_in(name, text):
    write({name: f"import torch\n{text}" if name.endswith(".py") else text})
    return usage_of(name).uses


def value(given):
    if isinstance(given, Value):
        return given
    if isinstance(given, list):
        return Value("list", tuple(map(value, given)))
    if given is None or given is ...:
        return NOTHING if given is None else UNSEEN
    return Value(type(given).__name__, given)


def stored(role, *positional, **keywords):
    """A model's call of `d::f`. An argument that is `...` is not known."""
    call = Call(tuple(map(value, positional)), {k: value(v) for k, v in keywords.items()})
    return Use("d", "f", "", role, Location("model", 1), call)


def schemas(given):
    """A text that starts at its parenthesis or its overload is a schema of `d::f`."""
    texts = [given] if isinstance(given, str) else given
    return [f"d::f{text}" if text[0] in "(." else text for text in texts]


def declared(text, line=1, file="o.cpp", **details):
    return Declaration(*schemas(text), file, line, Site(file), **details)


def unknown(op="", source="one()", line=1, file="o.cpp", **details):
    return Unknown(Location(file, line), f"{source} is computed", op, file, source, **details)


def source(*facts, name="source", **details):
    """A snapshot of source with these declarations and unknowns."""
    declarations = [each for each in facts if isinstance(each, Declaration)]
    unknowns = [each for each in facts if isinstance(each, Unknown)]
    return Snapshot(name, declarations, unknowns, **{"is_source": True, **details})


def checked(old, new, *, is_changelog=False, is_in_git=False, **policy):
    options = {"is_changelog": is_changelog, "is_in_git": is_in_git}
    return check_snapshots(old, new, Policy(TODAY, **policy), **options).report


def used_by(uses, old, new, **policy):
    """The changelog of two lists of schemas, as far as it hits these uses."""
    sides = snapshot(schemas(old)), snapshot(schemas(new))
    return checked(*sides, is_changelog=True, usage=Usage(uses), **policy)


def verdict(report):
    return ", ".join(f"{each.level} {each.rule}" for each in report.findings)


def obstacles(found):
    return [f"{each.location}: {each.op}: {each.message}" for each in found]
