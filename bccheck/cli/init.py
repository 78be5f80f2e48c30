"""`bccheck init`."""

from __future__ import annotations

import os
from typing import Any

import click
import yaml

from bccheck.cli import output
from bccheck.cli.options import workspace_of
from bccheck.common.errors import BccheckError, counted
from bccheck.common.files import ALLOWLIST_NAME, CONFIG_NAME, find_upward
from bccheck.common.matching import group
from bccheck.common.writing import replace_file
from bccheck.inputs.snapshots import require_schemas, size_of
from bccheck.model.snapshot import Question, Snapshot
from bccheck.readers.options import SourceOptions
from bccheck.rules.linting.side import Side
from bccheck.schema.names import is_unset_macro

_TEMPLATE = f"""\
version: 1

# The whole repository is searched, but for tests, examples and vendored code.
# To hold the calls in tests to the schemas too:
# uses_in: [., tests]

# standard, torch or strict; `bccheck explain` shows the level of each rule in each.
profile: standard
allowlist: {ALLOWLIST_NAME}

# rules:
#   defaulted-argument-added: error
# ignore:
#   - "*::_*"
"""
_INTERNAL = """
# These look private. Internal operators may change while their uses in the tree fit.
# internal:
"""


@click.command()
@click.option("--force", is_flag=True, help=f"Replace an existing {CONFIG_NAME}.")
def init(force: bool) -> None:
    """Find the operator sources and write bccheck.yaml."""
    top = os.path.dirname(find_upward(".git", ".") or "")
    path = os.path.join(top, CONFIG_NAME)
    if os.path.lexists(path) and not force:
        raise BccheckError(f"{path}: exists already; --force replaces it")
    loader = workspace_of({"finds_files": False}).loader
    snapshot = require_schemas(loader.load(top or ".", SourceOptions(), with_uses=True))
    snapshot = snapshot.with_uses(Question(snapshot.own_packets()))
    files = {each.site.file for each in snapshot.declarations if each.site}
    files.update(each.file for each in snapshot.unknowns)
    replace_file(path, (_TEMPLATE + _macros(snapshot) + _internal_hints(snapshot)).encode())
    found = f"{counted(size_of(snapshot), 'schema')} in {counted(len(files), 'file')}"
    output.write_lines([f"wrote {path}: {found}, {len(snapshot.unknowns):,} unknown"])


def _macros(snapshot: Snapshot) -> str:
    """The namespace macros, with the values that the uses of each file's operators agree on."""
    side = Side([snapshot])
    spelled: dict[tuple[str, str], set[str]] = {}
    for declaration, schema in side.entries:
        if is_unset_macro(schema.namespace):
            spelled[schema.namespace, declaration.path] = set()
    for use in side.uses:
        places = {(e.schema.namespace, e.declaration.path) for e in side.meant_by(use)}
        # A name that two files declare tells nothing of either.
        if len(places) == 1 and use.namespace and not is_unset_macro(use.namespace):
            spelled.get(places.pop(), set()).add(use.namespace)
    macros: dict[str, Any] = {}
    hints = ""
    for name, places_of_macro in sorted(group(spelled, lambda place: place[0]).items()):
        values = {value for place in places_of_macro for value in spelled[place]}
        if len(values) == 1:
            macros[name] = values.pop()
            continue
        for _, file in places_of_macro:
            if len(spelled[name, file]) == 1:
                macros.setdefault(file, {})[name] = min(spelled[name, file])
        if any(len(spelled[place]) != 1 for place in places_of_macro):
            hints += f"#   {name}: its_value\n"
    if macros:
        return "\n" + yaml.safe_dump({"macros": macros}, allow_unicode=True) + hints
    return f"# macros:\n{hints}" if hints else ""


def _internal_hints(snapshot: Snapshot) -> str:
    """A leading underscore usually means that only the project itself calls an operator."""
    names = {each.name for each in snapshot.declarations if each.name.namespace}
    private = {name.namespace for name in names if name.namespace.startswith("_")}
    others = {name.namespace for name in names if name.name.startswith("_")} - private
    globs = [f"{each}::*" for each in sorted(private)] + [f"{each}::_*" for each in sorted(others)]
    hints = "".join(f'#   - "{glob}"\n' for glob in globs)
    return _INTERNAL + hints if hints else ""
