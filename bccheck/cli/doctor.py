"""`bccheck doctor`."""

from __future__ import annotations

from typing import Any

import click

from bccheck.cli import output
from bccheck.cli.options import PATH, workspace_of
from bccheck.commands.doctor import run_doctor
from bccheck.reports import fits as reports


@click.command()
@click.argument("site", required=False, type=PATH, metavar="[SITE_PACKAGES]")
@click.option("--python", type=PATH, metavar="EXE", help="Look at this Python's environment.")
@click.option(
    "--ignore", multiple=True, metavar="NAME", help="Do not fail for this package's problems."
)
@click.option("--fail-on-unknown", is_flag=True, help="Fail if a library cannot be read.")
@click.option("--format", type=click.Choice(["text", "json"]), default="text")
def doctor(site: str | None, ignore: tuple[str, ...], format: str, **options: Any) -> int:
    """Show which installed packages load beside the installed PyTorch.

    Nothing is imported. Exits 1 if a package requires another PyTorch, or one of its compiled
    libraries cannot load.
    """
    diagnosis = run_doctor(site, ignore, workspace_of(options | {"finds_files": False}))
    for warning in diagnosis.warnings:
        output.say("warning", warning)
    if format == "json":
        output.write(reports.diagnosis_as_json(diagnosis))
    else:
        output.write_lines(reports.diagnosis_as_table(diagnosis))
    return 0 if diagnosis.ok else 1
