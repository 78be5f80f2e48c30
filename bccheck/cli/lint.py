"""`bccheck lint`."""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from bccheck.cli.options import (
    PATH,
    fix_options,
    level_options,
    live_options,
    reference_option,
    report_options,
    source_options,
    unknown_option,
)
from bccheck.cli.publishing import publish
from bccheck.commands.lint import run_lint
from bccheck.common.files import repository_top


@click.command()
@click.argument("inputs", nargs=-1, type=PATH, metavar="[INPUT]...")
@reference_option
@level_options
@unknown_option
@source_options
@live_options()
@fix_options
@report_options
def lint(inputs: tuple[str, ...], references: tuple[str, ...], **options: Any) -> int:
    """Report what is wrong with one side's schemas, kernels and calls."""
    read = (*(inputs or [repository_top() or "."]), *references)
    return publish(partial(run_lint, inputs, references), read, options, new_side=inputs)
