"""Loads the inputs of the commands that take one side."""

from __future__ import annotations

from collections.abc import Sequence

from bccheck.checking.sides import own_options
from bccheck.cli import output
from bccheck.errors import BccheckError
from bccheck.inputs.requirements import describe_skipped, require_schemas
from bccheck.settings import Settings
from bccheck.snapshot import Snapshot


def load_inputs(inputs: Sequence[str], settings: Settings) -> list[Snapshot]:
    spellings = inputs or settings.config.sources
    if not spellings:
        raise BccheckError(
            "name an input, such as `.` or torch@live, or list `sources` in the config"
        )
    snapshots = [
        settings.loader.load(spelling, own_options(spelling, settings)) for spelling in spellings
    ]
    for snapshot in snapshots:
        if not any(unknown.is_refused for unknown in snapshot.unknowns):
            require_schemas(snapshot)
        for warning in snapshot.warnings:
            output.say("warning", warning)
        for remark in describe_skipped(snapshot):
            output.say("note", f"{snapshot.name}: {remark}")
    return snapshots
