"""`bccheck support`."""

from __future__ import annotations

from typing import Any

import click

from bccheck.cli import output
from bccheck.cli.options import PATH, live_options, source_options, unknown_option, workspace_of
from bccheck.commands.support import find_support
from bccheck.reports import fits as reports

_MOST_SHOWN = 5


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@click.option(
    "--on",
    multiple=True,
    type=PATH,
    metavar="INPUT",
    help="Give one verdict, on these inputs together: a PyTorch and its custom libraries.",
)
@click.option(
    "--built-for",
    metavar="RELEASE",
    help="A release that PATH works with, to judge the others by.",
)
@click.option(
    "--all", "show_all", is_flag=True, help=f"Show more than {_MOST_SHOWN} problems a release."
)
@click.option("--format", type=click.Choice(["text", "json"]), default="text")
@unknown_option
@source_options
@live_options()
def support(
    paths: tuple[str, ...],
    on: tuple[str, ...],
    built_for: str | None,
    show_all: bool,
    format: str,
    **options: Any,
) -> int:
    """Show where a project or saved model runs.

    Without --on, every bundled release is judged. Exits 1 if nothing fits.
    """
    found = find_support(paths, on, built_for, workspace_of(options))
    for warning in found.warnings:
        output.say("warning", warning)
    if format == "json":
        output.write(reports.render_json(found))
    elif on:
        output.write_lines(reports.verdict(found))
    else:
        output.write_lines(reports.table(found, None if show_all else _MOST_SHOWN))
    return 0 if found.ok else 1
