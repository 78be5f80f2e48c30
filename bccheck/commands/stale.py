"""Notes on allowlist entries that no longer do anything."""

from __future__ import annotations

from bccheck.common.errors import counted
from bccheck.policy.entries import AllowEntry

_MOST_NAMED = 5


def describe_stale(expired: list[AllowEntry], unused: list[AllowEntry]) -> list[str]:
    notes = [f"{_named(entry)} expired on {entry.until}" for entry in expired[:_MOST_NAMED]]
    notes += _the_rest(expired, "expired")
    notes += [f"{_named(entry)} is unused: it matches nothing" for entry in unused[:_MOST_NAMED]]
    return notes + _the_rest(unused, "unused")


def _named(entry: AllowEntry) -> str:
    return f"the entry for `{entry.op or entry.regex}` at {entry.location}"


def _the_rest(entries: list[AllowEntry], state: str) -> list[str]:
    if len(entries) <= _MOST_NAMED:
        return []
    more = counted(len(entries) - _MOST_NAMED, "more entry is", "more entries are")
    return [f"{more} {state}; `bccheck allow --prune` drops them"]
