"""`bccheck dump`."""

from __future__ import annotations

import gzip
from typing import Any

import click

from bccheck.cli import output
from bccheck.cli.options import (
    PATH,
    live_options,
    require_no_input,
    source_options,
    unknown_option,
    workspace_of,
)
from bccheck.commands.one_side import run_dump
from bccheck.common.errors import BccheckError, counted
from bccheck.common.writing import replace_file


@click.command()
@click.argument("inputs", nargs=-1, type=PATH, metavar="[INPUT]...")
@click.option(
    "-f", "--filename", type=PATH, metavar="FILE", help="Write here; gzipped if it ends in .gz."
)
@unknown_option
@source_options
@live_options()
def dump(inputs: tuple[str, ...], filename: str | None, **options: Any) -> int:
    """Write a snapshot: sorted, one schema a line."""
    workspace = workspace_of(options)
    require_no_input([filename] if filename else [], inputs, workspace)
    lines = run_dump(inputs, workspace)
    unknowns = lines.unknowns
    if not lines:
        raise BccheckError("no schema is known in full, so there is nothing to write")
    if unknowns:
        output.say("note", f"{counted(len(lines), 'schema')} written, {len(unknowns):,} unknown")
    text = "".join(f"{line}\n" for line in lines)
    if filename is None or filename == "-":
        output.write(text)
    else:
        data = text.encode(errors="surrogateescape")
        replace_file(filename, gzip.compress(data, mtime=0) if filename.endswith(".gz") else data)
    return 1 if unknowns and workspace.fail_on_unknown else 0
