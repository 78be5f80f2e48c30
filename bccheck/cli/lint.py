"""`bccheck lint`."""

from __future__ import annotations

from typing import Any

import click

from bccheck.checking.check import Policy
from bccheck.checking.comparison import repeated_options
from bccheck.checking.lint import lint_snapshots
from bccheck.cli.one_side import load_inputs
from bccheck.cli.options import (
    PATH,
    level_options,
    live_options,
    report_options,
    settings_of,
    source_options,
    unknown_option,
)
from bccheck.cli.publishing import destinations, publish, publish_error
from bccheck.errors import BccheckError


@click.command()
@click.argument("inputs", nargs=-1, type=PATH, metavar="INPUT...")
@click.option(
    "--on",
    "references",
    multiple=True,
    type=PATH,
    metavar="INPUT",
    help="Also hold kernels and calls to the schemas of this input, such as torch@2.13.",
)
@level_options
@unknown_option
@source_options
@live_options()
@report_options
def lint(
    inputs: tuple[str, ...],
    references: tuple[str, ...],
    format: str,
    outputs: tuple[str, ...],
    **options: Any,
) -> int:
    """Report what is wrong with one side's schemas, kernels and calls."""
    targets = destinations(format, outputs)
    try:
        settings = settings_of(options)
        policy = Policy(
            settings.today,
            settings.profile,
            settings.read_allowlist(),
            fail_on_unknown=settings.fail_on_unknown,
        )
        snapshots = load_inputs(inputs, settings, with_uses=True, has_references=bool(references))
        report = lint_snapshots(
            snapshots, policy, load_inputs(references, settings) if references else ()
        )
    except BccheckError as error:
        publish_error(error, targets)
        raise
    repeated = tuple(repeated_options(settings.options, ("config", "allowlist")))
    report = report._replace(presentation=report.presentation._replace(allow_options=repeated))
    publish(report, ".", targets)
    return 0 if report.ok else 1
