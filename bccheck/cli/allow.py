"""`bccheck allow`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import click

from bccheck.checking.comparison import judge_sides
from bccheck.checking.sides import find_sides
from bccheck.cli import output
from bccheck.cli.options import PATH, comparison_options, live_options, settings_of
from bccheck.compare.rules.declarations import UNKNOWN_EDITED
from bccheck.errors import BccheckError, counted, did_you_mean
from bccheck.files import read_file
from bccheck.findings import INFO, UNNAMED, Finding
from bccheck.policy import profiles
from bccheck.policy.allowlist import AllowEntry, Allowlist, names_operator
from bccheck.policy.allowlist_edit import edit_allowlist
from bccheck.policy.allowlist_file import entry_problem
from bccheck.policy.dates import parse_date
from bccheck.schema.names import name_of
from bccheck.settings import Settings
from bccheck.sources.text import decode
from bccheck.trees.git import NoRepository


@click.command()
@click.argument("words", nargs=-1, type=PATH, metavar="[OP] [OLD NEW]")
@click.option("--reason", help="Why the break is acceptable. Required with OP.")
@click.option("--until", metavar="YYYY-MM-DD", help="The last day on which the entry applies.")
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
    settings = settings_of(options)
    if prune or script:
        if (prune and script) or until or core or any(texts.values()) or (script and words):
            raise BccheckError("adding an entry, --prune and --import are separate; give one")
        return _import(script, settings) if script else _prune(words, settings)
    if not words or not texts["reason"]:
        raise BccheckError('name an operator and a reason: bccheck allow OP --reason "..."')
    for key, text in {"op": words[0], **texts}.items():
        profiles.require(text and entry_problem(key, text))
    wanted = AllowEntry(words[0], until=parse_date(until) if until else None, core=core, **texts)
    if wanted.has_expired(settings.today):
        raise BccheckError(f"--until {until} is in the past, so the entry would never apply")
    if wanted.old or wanted.new:
        entries = [_as_given(wanted)]
    elif wanted.is_for_lint:  # There is no change to pin it to.
        entries = [wanted]
    else:
        entries = _pinned(wanted, words[1:], settings)
    added = edit_allowlist(settings.allowlist_path, add=entries)
    return output.write_lines(
        [f"added {counted(added, 'entry', 'entries')} to {settings.allowlist_path}"]
    )


def _as_given(wanted: AllowEntry) -> AllowEntry:
    if not names_operator(wanted.op, name_of(wanted.old or wanted.new)):
        raise BccheckError(f"--{'old' if wanted.old else 'new'} must be a schema of `{wanted.op}`")
    return wanted


def _pinned(wanted: AllowEntry, inputs: Sequence[str], settings: Settings) -> list[AllowEntry]:
    sides = find_sides(inputs, settings)
    entries = settings.read_allowlist(must_exist=False)
    judged = judge_sides(sides, settings, entries).judged if sides.snapshots else []
    findings = [(each.finding, each.name) for each in judged if each.finding.level != INFO]
    named = [
        finding
        for finding, name in findings
        if names_operator(wanted.op, name) and wanted.rule in ("", finding.rule)
    ]
    if not named:
        hint = did_you_mean(wanted.op, {finding.op for finding, _ in findings} - {wanted.op})
        hint = hint or "; give the inputs or --base that the check had, or --old SCHEMA"
        raise BccheckError(f"the comparison finds no such break of `{wanted.op}`{hint}")
    standing = [finding for finding in named if finding.allowed is None]
    if core := [finding.op for finding in standing if finding.is_core and not wanted.core]:
        raise BccheckError(f"`{core[0]}` is tagged core; add --core to accept a break of it")
    return [_pinned_to(finding, wanted) for finding in standing]


def _pinned_to(finding: Finding, wanted: AllowEntry) -> AllowEntry:
    if finding.rule == UNKNOWN_EDITED.id:
        # What was written is no schema, so only a pattern can pin it.
        written = finding.old or finding.new
        regex = f"^{re.escape(written)}$" if written else ""
        op = "*" if finding.op == UNNAMED else finding.op
        return wanted._replace(op=op, regex=regex, rule=finding.rule)
    is_same_schema = finding.new in (None, finding.old)
    return wanted._replace(
        op=finding.op,
        old=finding.old or "",
        new=finding.new or "",
        rule=finding.rule if is_same_schema else wanted.rule,
        core=finding.is_core,
    )


def _prune(inputs: Sequence[str], settings: Settings) -> None:
    entries = settings.read_allowlist(must_exist=True)
    stale = _stale(entries, inputs, settings)
    edit_allowlist(settings.allowlist_path, drop=stale)
    lines = [f"dropped the entry for `{e.op or e.regex}` ({e.reason})" for e in stale]
    output.write_lines([*lines, f"{len(stale):,} dropped, {len(entries) - len(stale):,} kept"])


def _stale(
    entries: list[AllowEntry], inputs: Sequence[str], settings: Settings
) -> list[AllowEntry]:
    options = settings.options
    obstacle = "the comparison is narrowed"
    if not (options.paths or options.namespaces or options.used_by):
        try:
            sides = find_sides(inputs, settings)
            if sides.snapshots:
                return judge_sides(sides, settings, entries).stale
            return [e for e in entries if e.has_expired(settings.today) or not e.is_for_lint]
        except NoRepository:
            obstacle = "there is neither a repository nor OLD and NEW to compare"
    output.say("note", f"only expired entries are dropped, as {obstacle}")
    return Allowlist(entries, settings.today).expired()


def _import(script: str, settings: Settings) -> None:
    from bccheck.policy.torch_allow_list import convert, overreach
    from bccheck.releases.store import bundled

    entries = convert(decode(read_file(script), script), script)
    newest = list(bundled().builds)[-1]
    schemas = bundled().schemas(newest)
    for entry in entries:
        if warning := overreach(entry, schemas, f"torch@{newest}"):
            output.say("warning", warning)
    added = edit_allowlist(settings.allowlist_path, add=entries)
    expired = sum(entry.has_expired(settings.today) for entry in entries)
    note = f"; {expired:,} of those imported have expired" if expired else ""
    output.write_lines(
        [f"added {counted(added, 'entry', 'entries')} to {settings.allowlist_path}{note}"]
    )
