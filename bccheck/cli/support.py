"""`bccheck support`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from bccheck.cli import output
from bccheck.cli.options import PATH, settings_of, source_options
from bccheck.errors import BccheckError, counted
from bccheck.releases.store import bundled
from bccheck.reports.wording import as_json
from bccheck.usage import support as fitting
from bccheck.usage.collect import collect_uses

_MOST_SHOWN = 5


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@click.option(
    "--built-for",
    metavar="RELEASE",
    help="A release that PATH works with, to judge the others by.",
)
@click.option(
    "--all", "show_all", is_flag=True, help=f"Show more than {_MOST_SHOWN} problems a release."
)
@click.option("--format", type=click.Choice(["text", "json"]), default="text")
@source_options
def support(
    paths: tuple[str, ...], built_for: str | None, show_all: bool, format: str, **options: Any
) -> int:
    """Show which bundled releases fit a project or saved model.

    Exits 1 if none does.
    """
    reference = bundled().name(built_for.removeprefix("torch@")) if built_for else None
    settings = settings_of(options)
    usage = collect_uses(paths, settings.loader, settings.source_options)
    for warning in usage.warnings:
        output.say("warning", warning)
    rows, foreign = fitting.support(usage.uses, bundled(), reference)
    if not rows:
        raise BccheckError(
            f"{', '.join(paths)}: uses none of PyTorch's operators, only {', '.join(foreign)}"
        )
    if format == "json":
        output.write(
            as_json({"version": 1, "releases": list(map(_as_data, rows)), "in_no_release": foreign})
        )
    else:
        lines = [f"{'release':12}fits  what is wrong"]
        lines += (line for row in rows for line in _lines(row, None if show_all else _MOST_SHOWN))
        if any(row.changes for row in rows):
            lines.append(
                "note: what is `changed` fits only before or after that release; see --built-for"
            )
        if foreign:
            lines.append(f"note: in no release, so left out: {', '.join(foreign)}")
        output.write_lines(lines)
    return int(all(row.problems for row in rows))


def _as_data(row: fitting.Row) -> dict[str, object]:
    problems, changes = (
        [{"op": p.op, "message": p.text, "location": p.location._asdict()} for p in listed]
        for listed in (row.problems, row.changes)
    )
    return {"release": row.release, "fits": not problems, "problems": problems, "changes": changes}


def _lines(row: fitting.Row, most: int | None) -> Iterator[str]:
    texts = [f"{p.op}: {p.text} ({p.location})" for p in row.problems]
    texts += (f"changed: {p.op}: {p.text} ({p.location})" for p in row.changes)
    shown = texts[:most]
    if len(shown) < len(texts):
        shown.append(f"and {counted(len(texts) - len(shown), 'other')}; see --all")
    first, *others = shown or [""]
    yield f"{'torch@' + row.release:12}{'no' if row.problems else 'yes':6}{first}".rstrip()
    yield from (f"{'':18}{text}" for text in others)
