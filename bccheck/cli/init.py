"""`bccheck init`."""

from __future__ import annotations

import os
import posixpath
import re

import click
import yaml

from bccheck.cli import output
from bccheck.cli.options import workspace_of
from bccheck.common.errors import BccheckError, counted
from bccheck.common.files import ALLOWLIST_NAME, CONFIG_NAME, find_upward
from bccheck.common.writing import replace_file
from bccheck.inputs.snapshots import require_schemas, size_of
from bccheck.model.snapshot import Snapshot
from bccheck.readers.options import SourceOptions

_TEMPLATE = """\
version: 1

# Files and folders that declare operators. Leave this out to search the whole repository.
{sources}
# standard, torch or strict; `bccheck explain` shows the level of each rule in each.
profile: standard
allowlist: {allowlist}

# rules:
#   defaulted-argument-added: error
# ignore:
#   - "*::_*"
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
    snapshot = require_schemas(loader.load(top or ".", SourceOptions()))
    files = {d.site.file for d in snapshot.declarations if d.site} | {
        u.file for u in snapshot.unknowns
    }
    # Whole top-level folders, so that an operator can move or a new file appear in them.
    sources = sorted({file.partition("/")[0] if posixpath.dirname(file) else "." for file in files})
    listed = yaml.safe_dump({"sources": ["."] if "." in sources else sources}, allow_unicode=True)
    text = _TEMPLATE.format(sources=listed.replace("\n- ", "\n  - "), allowlist=ALLOWLIST_NAME)
    replace_file(path, (text + _macro_hints(snapshot) + _internal_hints(snapshot)).encode())
    found = f"{counted(size_of(snapshot), 'schema')} in {counted(len(files), 'file')}"
    output.write_lines([f"wrote {path}: {found}, {len(snapshot.unknowns):,} unknown"])


def _macro_hints(snapshot: Snapshot) -> str:
    """A namespace in capitals is most likely a build macro that stands for itself."""
    found = (re.match(r"[A-Z]{2,}(?:_[A-Z]+)+", d.text) for d in snapshot.declarations)
    names = sorted({match[0] for match in found if match})
    hints = "".join(f"#   {name}: its_value\n" for name in names)
    return f"# macros:\n{hints}" if hints else ""


def _internal_hints(snapshot: Snapshot) -> str:
    """A leading underscore usually means that only the project itself calls an operator."""
    names = {each.name for each in snapshot.declarations if each.name.namespace}
    private = {name.namespace for name in names if name.namespace.startswith("_")}
    globs = [f"{namespace}::*" for namespace in sorted(private)]
    globs += sorted(
        {
            f"{n.namespace}::_*"
            for n in names
            if n.name.startswith("_") and n.namespace not in private
        }
    )
    hints = "".join(f'#   - "{glob}"\n' for glob in globs)
    heading = (
        "# These look private. Internal operators may change while their users in the tree fit."
    )
    return f"\n{heading}\n# internal:\n{hints}" if hints else ""
