"""`bccheck lint`."""

from __future__ import annotations

from typing import Any

import click

from bccheck import linting
from bccheck.cli import output
from bccheck.cli.one_side import load_inputs
from bccheck.cli.options import (
    PATH,
    Options,
    Settings,
    live_options,
    source_options,
    unknown_option,
)
from bccheck.errors import counted
from bccheck.findings import ERROR
from bccheck.inputs.sides import size_of
from bccheck.reports.wording import as_json


@click.command()
@click.argument("inputs", nargs=-1, type=PATH, metavar="INPUT...")
@click.option("--format", type=click.Choice(["text", "json"]), default="text")
@unknown_option
@source_options
@live_options()
def lint(inputs: tuple[str, ...], format: str, **options: Any) -> int:
    """Report what is wrong with one side's schemas."""
    settings = Settings(Options(**options))
    snapshots = load_inputs(inputs, settings)
    problems = linting.lint(snapshots)
    unknowns = [u for snapshot in snapshots for u in snapshot.unknowns if not u.is_refused]
    errors = sum(problem.level == ERROR for problem in problems)
    schemas = sum(size_of(snapshot) + len(snapshot.malformed) for snapshot in snapshots)
    ok = not errors and not (settings.fail_on_unknown and unknowns)
    if format == "json":
        summary = {
            "schemas": schemas,
            "errors": errors,
            "warnings": len(problems) - errors,
            "unknown": len(unknowns),
        }
        findings = [p._asdict() | {"location": p.location._asdict()} for p in problems]
        unread = [
            {"op": u.op or None, "reason": u.reason, "location": u.location._asdict()}
            for u in unknowns
        ]
        output.write(
            as_json(
                {
                    "version": 1,
                    "ok": ok,
                    "summary": summary,
                    "findings": findings,
                    "unknowns": unread,
                }
            )
        )
        return int(not ok)
    lines = []
    for problem in problems:
        lines += [f"{problem.level}[{problem.rule}] {problem.op}", f"  --> {problem.location}"]
        lines += [f"  | {problem.schema}"] * bool(problem.schema) + [f"  {problem.message}", ""]
    lines += (f"unknown {u.location}: {u.op}{': ' * bool(u.op)}{u.reason}" for u in unknowns)
    counts = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}"
    output.write_lines(
        [*lines, f"{counts}, {len(unknowns):,} unknown; {counted(schemas, 'schema')} read"]
    )
    return int(not ok)
