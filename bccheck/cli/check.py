"""`bccheck check` and `bccheck diff`."""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from bccheck.cli.options import (
    PATH,
    comparison_options,
    fix_options,
    live_options,
    report_options,
    unknown_option,
)
from bccheck.cli.publishing import publish
from bccheck.commands.comparison import run_check

_INPUTS = """\b
An input is a dump or CI log, a source file or directory, a wheel or source
archive, `-`, REV:PATH, a bundled release such as torch@2.8, or torch@live.
With no inputs, the change at hand in the git repository is compared."""


def _command(name: str, summary: str) -> click.Command:
    @click.command(name, help=f"{summary}\n\n{_INPUTS}")
    @click.argument("inputs", nargs=-1, type=PATH, metavar="[OLD NEW]")
    @comparison_options
    @live_options()
    @unknown_option
    @fix_options
    @report_options
    def command(inputs: tuple[str, ...], **options: Any) -> int:
        run = partial(run_check, inputs, is_changelog=name == "diff")
        return publish(run, inputs, options, new_side=inputs[1:])

    return command


check = _command("check", "Print what breaks, and exit 1 if anything does.")
diff = _command("diff", "As check, and also list additions and harmless changes.")
