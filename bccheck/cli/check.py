"""`bccheck check` and `bccheck diff`."""

from __future__ import annotations

from typing import Any

import click

from bccheck.checking.comparison import make_report
from bccheck.checking.sides import find_sides
from bccheck.cli.options import (
    PATH,
    comparison_options,
    live_options,
    report_options,
    settings_of,
    unknown_option,
)
from bccheck.cli.publishing import destinations, publish, publish_error
from bccheck.errors import BccheckError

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
    @report_options
    def command(
        inputs: tuple[str, ...], format: str, outputs: tuple[str, ...], **options: Any
    ) -> int:
        targets = destinations(format, outputs)
        try:
            settings = settings_of(options)
            sides = find_sides(inputs, settings)
            report = make_report(sides, settings, is_changelog=name == "diff")
        except BccheckError as error:
            publish_error(error, targets)
            raise
        publish(report, sides.folder, targets)
        return 0 if report.ok else 1

    return command


check = _command("check", "Print what breaks, and exit 1 if anything does.")
diff = _command("diff", "As check, and also list additions and harmless changes.")
