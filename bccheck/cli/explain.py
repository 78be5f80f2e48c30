"""`bccheck explain`."""

from __future__ import annotations

import click

from bccheck.cli import output
from bccheck.policy import profiles
from bccheck.reports import rule_reference
from bccheck.rules.catalogue import RULES


def _complete(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return [rule_id for rule_id in RULES if rule_id.startswith(start)]


@click.command()
@click.argument("rule", required=False, shell_complete=_complete)
@click.option("--format", type=click.Choice(["text", "markdown"]), default="text")
def explain(rule: str | None, format: str) -> None:
    """List the rules, or show one with its example."""
    if rule is None:
        index = rule_reference.list_as_text if format == "text" else rule_reference.all_as_markdown
        return output.write(index())
    profiles.require(profiles.rule_problem(rule))
    show = rule_reference.rule_as_text if format == "text" else rule_reference.rule_as_markdown
    return output.write(show(RULES[rule]))
