"""`bccheck history`."""

from __future__ import annotations

from collections.abc import Iterator

import click

from bccheck.cli import output
from bccheck.model.findings import ERROR
from bccheck.policy.profiles import PROFILES, Profile
from bccheck.releases import history as timeline
from bccheck.releases.store import bundled
from bccheck.reports.escapes import as_json


@click.command()
@click.argument("op")
@click.option(
    "--profile",
    type=click.Choice(PROFILES),
    default="standard",
    help="Which steps count as breaking.",
)
@click.option("--format", type=click.Choice(["text", "json"]), default="text")
def history(op: str, profile: str, format: str) -> None:
    """Show an operator's signatures across the bundled releases."""
    overloads = timeline.history(op, bundled())
    levels = Profile(profile)
    if format == "json":
        operators = [
            {"op": name, "spans": [_as_data(s, levels) for s in spans]}
            for name, spans in overloads.items()
        ]
        return output.write(as_json({"version": 1, "operators": operators}))
    lines = [
        line for name, spans in overloads.items() for line in ("", name, *_rows(spans, levels))
    ]
    return output.write_lines(lines[1:])


def _as_data(span: timeline.Span, profile: Profile) -> dict[str, object]:
    changes = [
        {
            "rule": d.rule.id,
            "level": profile.level(d.rule),
            "message": d.hit.message_with_hint,
            "breaks": d.breaks,
        }
        for d in span.step
    ]
    return {"releases": span.releases, "schemas": span.schemas, "changes": changes}


def _rows(spans: list[timeline.Span], profile: Profile) -> Iterator[str]:
    for span in spans:
        first, last = span.releases[0], span.releases[-1]
        releases = first if first == last else f"{first} to {last}"
        yield from (f"  {releases:13} {schema}" for schema in span.schemas or ["(absent)"])
        for found in span.step:
            level = profile.level(found.rule)
            who = f" (breaks {', '.join(found.breaks)})" if found.breaks else ""
            mark = "BREAKING" if level == ERROR else level
            message = found.hit.message_with_hint
            yield f"  {'':13} ^ {mark} in {first} [{found.rule.id}]: {message}{who}"
