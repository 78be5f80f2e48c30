"""Tables of cases, each a paragraph: its input, and then after `>` all that is said of it.

A line that starts with `#` is a comment. What is said may be wrapped anywhere.
"""

import re

import pytest

import bccheck
from bccheck.rules.catalogue import RULES
from bccheck.rules.compare.change import Trigger
from tests.helpers import detect, library, write


def cases(table):
    """Gives a test `given`, the lines of input, and `expected`."""
    rows = []
    for paragraph in table.strip("\n").split("\n\n"):
        lines = [line for line in paragraph.splitlines() if not line.startswith("#")]
        given = [line for line in lines if not line.startswith(">")]
        expected = unwrapped(line[1:] for line in lines if line.startswith(">"))
        rows.append(pytest.param(given, expected, id=f"{len(rows)} {given[-1][:60]}"))
    return pytest.mark.parametrize(("given", "expected"), rows)


def unwrapped(lines):
    return " ".join(" ".join(lines).split())


def schemas(given):
    """The two sides of `OLD => NEW`, each an argument list or a whole signature."""
    sides = (side.strip() for side in " ".join(given).split("=>"))
    return [f"d::f{side}" if side.startswith("(") else f"d::f({side}) -> Tensor" for side in sides]


def sides(given):
    """The lines of the old and the new side of a diff."""
    return [[line[2:] for line in given if line[0] in (" ", sign)] for sign in "-+"]


def verdict(old, new):
    return unwrapped(map(_described, detect(old, new)))


def _described(found):
    """The message, and then in brackets where it points, who breaks and which call shows it."""
    hit, witness = found.hit, found.witness
    was = "" if hit.old_index is None else found.old.schema.arguments[hit.old_index].name
    now = hit.subject or (hit.match.label.strip("`") if hit.match else "")
    parts = [
        "/".join(dict.fromkeys(filter(None, [was, now]))),
        "" if hit.trigger is Trigger.ALWAYS else hit.trigger.name.lower(),
        " ".join(found.breaks) or "nobody",
        "silent" if found.silent else "",
    ]
    if witness:
        call = str(witness.code).replace("torch.ops.d.f.default(", "f(")
        parts.append(f"{call} {'fails' if witness.fails else 'differs'}")
    return f"{found.rule.id}: {hit.message_with_hint} [{'; '.join(filter(None, parts))}]"


_IMPORTS = "import torch; from torch import Tensor; from torch.library import *"


def write_tree(given, folder="."):
    """Each line is `FILE: TEXT`, or `op: SCHEMA` for `ops.cpp`. Code starts on line 2 of Python."""
    files = {}
    for line in given:
        name, _, text = line.partition(": ")
        files.setdefault(name, [_IMPORTS] if name.endswith(".py") else []).append(text)
    if "op" in files:
        files["ops.cpp"] = library(*files.pop("op"))
    write({f"{folder}/{name}": text for name, text in files.items()})


def linted(given, **options):
    write_tree(given)
    return unwrapped(map(_told, bccheck.lint(".", **options).findings))


def gated(given, **options):
    """What `check` says of the uses in a diff of a tree whose operators are internal."""
    for folder, lines in zip(("old", "new"), sides(given), strict=True):
        write_tree(lines, folder)
    findings = bccheck.check("old", "new", **{"internal": "*"} | options).findings
    return unwrapped(_told(each) for each in findings if each.is_lint).replace("new/", "")


def _told(finding):
    """`@2` is short for the usual end of a message, and the operator `demo::f` goes unsaid."""
    message = re.sub(r"\(the schema is at (?:new/)?ops\.cpp:(\d+)\)$", r"@\1", finding.message)
    details = {
        "op": finding.op != "demo::f" and finding.op,
        "schema": not finding.new and "none",
        "argument": finding.argument,
        "witness": finding.witness,
        "fix": finding.fix != RULES[finding.rule].fix and finding.fix,
    }
    more = "".join(f" [{name}: {text}]" for name, text in details.items() if text)
    return f"{finding.level} {finding.rule} {finding.location}: {message}{more}"
