"""Sorts the findings of `diff` under the headings of a changelog."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bccheck.common.grouping import group
from bccheck.model.findings import (
    ERROR,
    WARNING,
    Deprecation,
    Finding,
)

_HEADINGS = (
    *("Breaking", "May break", "Breaking for kernels only", "Deprecated"),
    *("Internal or unreleased", "Harmless", "Added"),
)


class Section(NamedTuple):
    namespace: str
    heading: str
    findings: list[Finding]
    deprecated: list[Deprecation]


def changelog(findings: Sequence[Finding], deprecated: Sequence[Deprecation]) -> list[Section]:
    """Each namespace's changes, under headings that go from the worst to the additions."""
    changes = group(findings, lambda finding: (finding.namespace, _heading_of(finding)))
    deprecations = group(deprecated, lambda each: (each.namespace, "Deprecated"))
    keys = sorted({*changes, *deprecations}, key=lambda key: (key[0], _HEADINGS.index(key[1])))
    return [
        Section(key[0] or "(no namespace)", key[1], changes[key], deprecations[key]) for key in keys
    ]


def _heading_of(finding: Finding) -> str:
    if finding.level == ERROR:
        return "Breaking"
    if finding.level == WARNING:
        return "May break"
    if finding.old is None:
        return "Added"
    if finding.is_unguarded:
        return "Internal or unreleased"
    if finding.breaks == ("kernels",):
        return "Breaking for kernels only"
    return "May break" if finding.breaks else "Harmless"
