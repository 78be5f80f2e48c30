"""`bccheck allow`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import click

from bccheck.cli import output
from bccheck.cli.options import PATH, comparison_options, live_options, workspace_of
from bccheck.commands.accepting import entries_for, stale_entries
from bccheck.common.errors import BccheckError, counted
from bccheck.common.files import read_file
from bccheck.policy import profiles
from bccheck.policy.allowlist_edit import edit_allowlist
from bccheck.policy.allowlist_file import entry_problem
from bccheck.policy.entries import AllowEntry, parse_date
from bccheck.readers.text import decode
from bccheck.workspace import Workspace


@click.command()
@click.argument("words", nargs=-1, type=PATH, metavar="[OP] [OLD NEW]")
@click.option("--reason", help="Why the break is acceptable. Required with OP.")
@click.option("--until", metavar="YYYY-MM-DD", help="The last day on which the entry applies.")
@click.option("--after", metavar="YYYY-MM-DD", help="Deprecate OP: it may go from this day on.")
@click.option("--keep", is_flag=True, help="Make a standing entry, which is never pruned.")
@click.option("--rule", help="Accept only this kind of change.")
@click.option("--core", is_flag=True, help="Accept it although the operator is tagged core.")
@click.option("--old", metavar="SCHEMA", help="Pin to this old schema, and compare nothing.")
@click.option("--new", metavar="SCHEMA", help="Pin to this new schema, and compare nothing.")
@click.option("--prune", is_flag=True, help="Drop the entries that are expired or unused.")
@click.option(
    "--import",
    "script",
    type=PATH,
    metavar="FILE.py",
    help="Convert the lists in PyTorch's check script.",
)
@comparison_options
@live_options("--import-module")
def allow(
    words: tuple[str, ...],
    prune: bool,
    script: str | None,
    until: str | None,
    after: str | None,
    keep: bool,
    core: bool,
    **options: Any,
) -> None:
    """Add, prune or import allowlist entries.

    `bccheck allow OP --reason TEXT` runs the comparison that `check` would with the same
    inputs and options, and adds an entry pinned to each change of OP that it finds.
    """
    texts: dict[str, Any] = {
        key: (options.pop(key) or "").strip() for key in ("reason", "rule", "old", "new")
    }
    workspace = workspace_of(options)
    if prune or script:
        is_adding = until or after or keep or core or any(texts.values())
        if is_adding or (script and (prune or words)):
            raise BccheckError("adding an entry, --prune and --import are separate; give one")
        return _import(script, workspace) if script else _prune(words, workspace)
    if not words or not texts["reason"]:
        raise BccheckError('name an operator and a reason: bccheck allow OP --reason "..."')
    for key, text in {"op": words[0], **texts}.items():
        profiles.require(text and entry_problem(key, text))
        if re.search("[\ud800-\udfff]", text):
            raise BccheckError(
                f"the {key} has a byte that is no character in this terminal's encoding"
            )
    wanted = AllowEntry(words[0], until=parse_date(until) if until else None, core=core, **texts)
    wanted = wanted._replace(after=parse_date(after) if after else None, keep=keep)
    if wanted.after and wanted.has_expired(wanted.after):
        raise BccheckError("--until is before --after, so the entry would never apply")
    if wanted.has_expired(workspace.today):
        raise BccheckError(f"--until {until} is in the past, so the entry would never apply")
    return _add(entries_for(wanted, words[1:], workspace), workspace)


def _prune(inputs: Sequence[str], workspace: Workspace) -> None:
    entries = workspace.read_allowlist(must_exist=True)
    stale = stale_entries(entries, inputs, workspace)
    edit_allowlist(workspace.allowlist_path, drop=stale)
    lines = [f"dropped the entry for `{e.op or e.regex}` ({e.reason})" for e in stale]
    output.write_lines([*lines, f"{len(stale):,} dropped, {len(entries) - len(stale):,} kept"])


def _import(script: str, workspace: Workspace) -> None:
    from bccheck.policy.torch_allow_list import convert, overreach
    from bccheck.releases.store import bundled

    entries = convert(decode(read_file(script), script), script)
    newest = list(bundled().builds)[-1]
    schemas = bundled().schemas(newest)
    for entry in entries:
        if warning := overreach(entry, schemas, f"torch@{newest}"):
            output.say("warning", warning)
    expired = sum(entry.has_expired(workspace.today) for entry in entries)
    _add(entries, workspace, f"; {expired:,} of those imported have expired" if expired else "")


def _add(entries: Sequence[AllowEntry], workspace: Workspace, note: str = "") -> None:
    added = counted(edit_allowlist(workspace.allowlist_path, add=entries), "entry", "entries")
    output.write_lines([f"added {added} to {workspace.allowlist_path}{note}"])
