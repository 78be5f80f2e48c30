"""Turns what the rules detected into findings: a level for each, and its excuse if it has one."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from bccheck.compare.engine import Detection
from bccheck.compare.rule import CALLERS, KERNELS, SAVED, Severity, Trigger
from bccheck.compare.rules.operators import REMOVED
from bccheck.findings import ERROR, INFO, WARNING, Finding
from bccheck.location import Location
from bccheck.policy.allowlist import AllowEntry, Allowlist, Excusable
from bccheck.policy.profiles import OFF, Profile
from bccheck.schema.parser import parse
from bccheck.snapshot import Build

_CALLERS = {
    Trigger.ALWAYS: "callers",
    Trigger.PASSED: "callers that pass it",
    Trigger.BY_KEYWORD: "callers that pass it by keyword",
    Trigger.BY_POSITION: "callers that pass by position",
    Trigger.OMITTED: "callers that leave it out",
    Trigger.VALUE: "callers that pass such a value",
    Trigger.UNBOUND: "callers that rely on it",
}
_UPGRADER = "a TorchScript upgrader stands in for this schema"


class Relevance(NamedTuple):
    """What a detection means for one downstream project. No uses means that it is not hit."""

    uses: tuple[Location, ...]
    hits_kernel: bool


class Judged(NamedTuple):
    finding: Finding
    detection: Detection


def judge(
    detections: Iterable[Detection],
    profile: Profile,
    allowlist: Allowlist,
    *,
    build: Build | None = None,
    relevance: Callable[[Detection], Relevance] | None = None,
) -> list[Judged]:
    """The worst first. `build` brings the core tags and upgraders that PyTorch's script uses."""
    judged = _each_judged(detections, profile, allowlist, build, relevance)
    return sorted(judged, key=lambda each: _rank(each.finding))


def _rank(finding: Finding) -> tuple[object, ...]:
    level = (ERROR, WARNING, INFO).index(finding.level)
    name = finding.namespace, finding.op, finding.direction
    return finding.allowed is not None, level, not finding.silent, name


def _each_judged(
    detections: Iterable[Detection],
    profile: Profile,
    allowlist: Allowlist,
    build: Build | None,
    relevance: Callable[[Detection], Relevance] | None,
) -> Iterator[Judged]:
    upgraded = set(map(parse, build.upgraded)) if build else set()
    for found in detections:
        level = profile.level(found.rule, found.direction)
        if level == OFF:
            continue
        entry, obstacle, uses, is_core = None, "", None, False
        if relevance:
            uses = relevance(found)
            is_pinned = profile.name == "torch" or found.rule.id in profile.overrides
            level = ERROR if uses.hits_kernel and not is_pinned else level
        if (subject := found.old or found.new) and (level != INFO or found.breaks):
            declaration, old = subject
            is_core = (
                found.old is not None
                and found.direction == "backward"
                and ("core" in declaration.tags or (build is not None and old.op in build.core))
            )
            new = found.new.schema if found.new else None
            change = Excusable(found.rule.id, declaration.text, old, new, is_core)
            entry, obstacle = allowlist.excuse(change)
            # PyTorch takes a removed operator for core, and lets no upgrader excuse those.
            if old in upgraded and new and not is_core and found.direction == "backward":
                entry = entry or AllowEntry(op=old.op, reason=_UPGRADER)
        if uses is None or uses.uses:
            excuse = (None, "") if level == INFO else (entry, obstacle)
            yield Judged(_finding(found, level, *excuse, is_core, uses.uses if uses else ()), found)


def _finding(
    found: Detection,
    level: str,
    entry: AllowEntry | None,
    obstacle: str,
    is_core: bool,
    uses: tuple[Location, ...],
) -> Finding:
    old, new, hit, schema = found.old, found.new, found.hit, found.schema
    message = hit.message
    if not found.breaks and found.rule.severity is not Severity.HARMLESS:
        message += "; only PyTorch's rule objects"
    if obstacle:
        message += f"; {obstacle}"
    was = old.schema.arguments[hit.old_index].name if old and hit.old_index is not None else ""
    now = hit.subject or (hit.match.new.name if hit.match else "")
    return Finding(
        rule=found.rule.id,
        level=level,
        direction=found.direction,
        op=schema.op,
        old=old.declaration.text if old else None,
        new=new.declaration.text if new else None,
        message=message,
        breaks=found.breaks,
        silent=found.silent,
        witness=found.witness.code if found.witness else None,
        old_location=old.declaration.locate(was) if old else None,
        new_location=new.declaration.locate(now) if new else None,
        allowed=entry.as_written() if entry else None,
        namespace=schema.namespace or schema.owner.partition(".")[0],
        impact=_impact(found),
        witness_fails=found.witness is not None and found.witness.fails,
        is_core=is_core,
        fix=(REMOVED if new is None else found.rule).fix,
        used_at=uses,
    )


def _impact(found: Detection) -> str:
    if found.direction == "forward" and found.breaks:
        return "programs made with the new schema, on an old runtime"
    trigger = found.hit.trigger
    words = {
        CALLERS: _CALLERS[trigger],
        SAVED: f"saved {'torch.export ' * (trigger is Trigger.BY_KEYWORD)}programs",
        KERNELS: "kernels and C++ callers built for the old signature",
    }
    return ", ".join(words[who] for who in found.breaks) or "nobody"
