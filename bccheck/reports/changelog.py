"""Sorts the findings of `diff` into sections."""

from collections.abc import Sequence
from typing import NamedTuple

from bccheck.common.matching import group
from bccheck.model.findings import ERROR, WARNING, Deprecation, Finding

_HEADINGS = (
    *("Breaking", "May break", "Breaking for kernels only", "Deprecated"),
    *("Internal or unreleased", "Harmless", "Added"),
)


class Section(NamedTuple):
    namespace: str
    heading: str
    changes: list[list[Finding]]
    """For each pair of schemas, its findings."""
    deprecated: list[Deprecation]


def sections_of(findings: Sequence[Finding], deprecated: Sequence[Deprecation]) -> list[Section]:
    """Each namespace's changes, under headings that go from the worst to the additions."""
    changes = group(findings, lambda finding: (finding.namespace, _heading_of(finding)))
    deprecations = group(deprecated, lambda each: (each.namespace, "Deprecated"))
    sections = []
    for key in sorted({*changes, *deprecations}, key=lambda key: (key[0], _HEADINGS.index(key[1]))):
        namespace, heading = key
        pairs = list(group(changes[key], lambda finding: (finding.old, finding.new)).values())
        sections.append(Section(namespace or "(no namespace)", heading, pairs, deprecations[key]))
    return sections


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
