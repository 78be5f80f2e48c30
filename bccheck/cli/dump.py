"""`bccheck dump`."""

from __future__ import annotations

from typing import Any

import click

from bccheck.cli import output
from bccheck.cli.one_side import load_inputs
from bccheck.cli.options import PATH, live_options, settings_of, source_options, unknown_option
from bccheck.errors import BccheckError, counted
from bccheck.files import replace_file
from bccheck.inputs.canonical import canonical_lines
from bccheck.inputs.requirements import require_schemas


@click.command()
@click.argument("inputs", nargs=-1, type=PATH, metavar="INPUT...")
@click.option(
    "-f", "--filename", type=PATH, metavar="FILE", help="Write here; gzipped if it ends in .gz."
)
@unknown_option
@source_options
@live_options()
def dump(inputs: tuple[str, ...], filename: str | None, **options: Any) -> int:
    """Write a snapshot: sorted, one schema a line."""
    settings = settings_of(options)
    snapshots = load_inputs(inputs, settings)
    lines = canonical_lines(map(require_schemas, snapshots))
    unknowns = [unknown for snapshot in snapshots for unknown in snapshot.unknowns]
    for unknown in unknowns:
        output.say(
            "unknown", ": ".join(filter(None, (str(unknown.location), unknown.op, unknown.reason)))
        )
    if not lines:
        raise BccheckError("no schema is known in full, so there is nothing to write")
    if unknowns:
        output.say("note", f"{counted(len(lines), 'schema')} written, {len(unknowns):,} unknown")
    text = "".join(f"{line}\n" for line in lines)
    if filename is None or filename == "-":
        output.write(text)
    elif filename.endswith(".gz"):
        import gzip

        replace_file(filename, gzip.compress(text.encode(), mtime=0))
    else:
        replace_file(filename, text.encode())
    return int(bool(unknowns) and settings.fail_on_unknown)
