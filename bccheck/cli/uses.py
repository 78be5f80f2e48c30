"""`bccheck uses`."""

from __future__ import annotations

from typing import Any

import click

from bccheck.cli import output
from bccheck.cli.options import PATH, live_options, reference_option, source_options, workspace_of
from bccheck.commands.uses import run_uses
from bccheck.reports import uses as reports


@click.command()
@click.argument("inputs", nargs=-1, type=PATH, metavar="[INPUT]...")
@click.option("--op", "globs", multiple=True, metavar="GLOB", help="List only these operators.")
@click.option("--unchecked", is_flag=True, help="List only the uses that are not checked.")
@reference_option
@click.option("--format", type=click.Choice(["text", "json"]), default="text")
@source_options
@live_options()
def uses(
    inputs: tuple[str, ...],
    globs: tuple[str, ...],
    unchecked: bool,
    references: tuple[str, ...],
    format: str,
    **options: Any,
) -> None:
    """List each operator with its kernels, fakes and calls.

    With no input, the project is read: the config's folder, or else the repository.
    """
    workspace = workspace_of(options)
    found = run_uses(inputs, references, workspace, globs=globs, only_unchecked=unchecked)
    if format == "json":
        output.write(reports.render_json(found))
    else:
        output.write_lines(reports.lines_of(found))
