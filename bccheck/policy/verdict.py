"""Turns what the rules detected into findings: a level for each, and its excuse if it has one."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from bccheck.model.findings import ERROR, INFO, UNNAMED, WARNING, Finding
from bccheck.model.location import Location
from bccheck.model.snapshot import Build
from bccheck.policy.allowlist import Allowlist, Excuse
from bccheck.policy.comments import Comments
from bccheck.policy.entries import AllowEntry, Excusable
from bccheck.policy.profiles import OFF, Profile
from bccheck.rules.changes.operators import REMOVED
from bccheck.rules.compare.change import Trigger
from bccheck.rules.compare.engine import Detection
from bccheck.rules.registry import (
    CALLERS,
    EVERYONE,
    KERNELS,
    SAVED,
    Fix,
    Problem,
    Rule,
    Scope,
    Severity,
)
from bccheck.schema.dialect import SchemaError
from bccheck.schema.model import Schema
from bccheck.schema.names import OperatorName
from bccheck.schema.parser import parse

_CALLERS = {
    Trigger.ALWAYS: "callers",
    Trigger.PASSED: "callers that pass it",
    Trigger.BY_KEYWORD: "callers that pass it by keyword",
    Trigger.BY_POSITION: "callers that pass by position",
    Trigger.OMITTED: "callers that leave it out",
    Trigger.VALUE: "callers that pass such a value",
    Trigger.UNBOUND: "callers that rely on it",
}
_WORST_FIRST = (ERROR, WARNING, INFO)
_UPGRADER = "a TorchScript upgrader stands in for this schema"
_COMMENTED = "a comment on its line accepts it"


class Relevance(NamedTuple):
    """What a detection means for one downstream project. No uses means that it is not hit."""

    uses: tuple[Location, ...]
    is_fatal: bool
    """Whether a use is sure to fail, as a kernel with the old signature is, whatever the level."""
    is_doubtful: bool = False
    """Whether every use stands under a test of the version, and so may never meet the change."""
    remark: str = ""
    """What happens to the uses, where the rule cannot say."""
    breaks: Collection[str] = ()
    """Who that breaks."""
    is_silent: bool | None = None


class Judged(NamedTuple):
    finding: Finding
    name: OperatorName | None
    subject: Hashable
    """What the summary counts: findings about one schema have the same subject."""


def worst_first(*judged: Iterable[Judged]) -> list[Judged]:
    def rank(each: Judged) -> tuple[object, ...]:
        finding = each.finding
        level = _WORST_FIRST.index(finding.level)
        name = finding.namespace, finding.op, finding.direction
        return finding.allowed is not None, level, not finding.silent, name

    return sorted(chain(*judged), key=rank)


def judge(
    detections: Iterable[Detection],
    profile: Profile,
    allowlist: Allowlist,
    *,
    build: Build | None = None,
    relevance: Callable[[Detection], Relevance] | None = None,
    ceiling: Callable[[Detection], str] = lambda found: ERROR,
    lists_info: bool = True,
) -> Iterator[Judged]:
    """`build` brings the core tags and upgraders that PyTorch's script uses.

    `ceiling` gives the highest level that a detection may have. Unless the run `lists_info`, such
    a finding is only counted, and so is not given its place.
    """
    upgraded = set(map(parse, build.upgraded)) if build else set()
    for found in detections:
        level = profile.level(found.rule, found.direction)
        if level == OFF:
            continue
        uses = relevance(found) if relevance else None
        if uses and profile.name != "torch" and found.rule.id not in profile.overrides:
            level = _level_for_uses(found, level, uses)
        declaration, schema = found.subject
        highest = ceiling(found)
        level = max(level, highest, key=_WORST_FIRST.index)
        new = found.new.schema if found.new else None
        is_backward = found.old is not None and found.direction == "backward"
        is_tagged = "core" in declaration.tags or (build is not None and schema.op in build.core)
        is_core = is_backward and is_tagged
        excuse = Excuse()
        if level != INFO or found.breaks:
            # The entry counts as used even where this run leaves the finding out.
            change = Excusable(found.rule.id, declaration.name, declaration.text, schema, new)
            excuse = allowlist.excuse(change._replace(is_core=is_core, message=found.hit.message))
            # PyTorch takes a removed operator for core, and lets no upgrader excuse those.
            if schema in upgraded and new and is_backward and not is_core and not excuse.entry:
                excuse = Excuse(AllowEntry(op=schema.op, reason=_UPGRADER))
        if level == INFO:
            excuse = Excuse(reasons=excuse.reasons)
        if uses is None or uses.uses:
            as_used = _as_it_hits_uses(found, uses) if uses and uses.remark else found
            finding = _finding(as_used, level, excuse, is_core, uses or Relevance((), False))
            before, after = _places(found) if lists_info or level != INFO else (None, None)
            finding = finding._replace(
                old_location=before,
                new_location=after,
                is_unguarded=highest == INFO,
                is_ignored=allowlist.ignores(declaration.name),
            )
            yield Judged(finding, declaration.name, schema)


def _level_for_uses(found: Detection, level: str, uses: Relevance) -> str:
    if uses.is_fatal and found.rule.severity is not Severity.UNCERTAIN:
        level = ERROR
    return WARNING if uses.is_doubtful and level == ERROR else level


def _as_it_hits_uses(found: Detection, uses: Relevance) -> Detection:
    return found._replace(
        breaks=tuple(who for who in EVERYONE if who in found.breaks or who in uses.breaks),
        silent=found.silent if uses.is_silent is None else uses.is_silent,
    )


def judge_problems(
    problems: Iterable[tuple[Rule, Problem]],
    profile: Profile,
    allowlist: Allowlist,
    comments: Comments,
    fix_for: Callable[[Rule, Problem], Fix],
) -> Iterator[Judged]:
    for rule, problem in problems:
        level = profile.level(rule._replace(severity=problem.severity or rule.severity))
        if rule.id not in profile.overrides:
            level = profile.overrides.get(problem.formerly, level)
        if level == OFF:
            continue
        is_lint = rule.scope in (Scope.LINT, Scope.USES)
        text = problem.old_text or problem.text or ""
        old, new = _schema_in(text), _schema_in(problem.text or "")
        subject = Excusable(rule.id, problem.name, text, old, new, is_lint=is_lint)
        entry, obstacle, reasons = allowlist.excuse(subject)
        if problem.formerly and not entry and not obstacle:
            entry, obstacle, reasons = allowlist.excuse(subject._replace(rule=problem.formerly))
        op = str(problem.name or UNNAMED)
        if is_lint and problem.location and comments.accept(rule.id, problem.location):
            entry, obstacle = entry or AllowEntry(op=op, rule=rule.id, reason=_COMMENTED), ""
        edits, are_safe = Fix() if entry or level == INFO else fix_for(rule, problem)
        finding = Finding(
            rule=rule.id,
            level=level,
            direction="backward",
            op=op,
            old=problem.old_text,
            new=problem.text,
            message=f"{problem.message}; {obstacle}" if obstacle else problem.message,
            breaks=rule.breaks,
            silent=False,
            witness=problem.witness,
            old_location=problem.old_location,
            new_location=problem.location,
            allowed=entry.as_written() if entry else None,
            namespace=problem.name.library if problem.name else "",
            impact="",
            witness_fails=rule.scope is Scope.LINT,
            is_core=False,
            fix=problem.fix or rule.fix,
            used_at=(),
            is_lint=is_lint,
            cause=problem.message,
            argument=problem.argument,
            edits=tuple(edits),
            edits_are_safe=bool(edits) and are_safe,
            reasons=reasons,
            obstacle=obstacle,
        )
        yield Judged(finding, problem.name, old or finding.location)


def _schema_in(text: str) -> Schema | None:
    try:
        return parse(text)
    except SchemaError:
        return None


def _finding(
    found: Detection, level: str, excuse: Excuse, is_core: bool, uses: Relevance
) -> Finding:
    old, new, hit, name = found.old, found.new, found.hit, found.subject.declaration.name
    entry, obstacle, reasons = excuse
    remarks = [each for each in (hit.hint, uses.remark) if each]
    if not found.breaks and found.rule.severity is not Severity.HARMLESS:
        remarks.append("only PyTorch's rule objects")
    message = "; ".join(filter(None, [hit.message, *remarks, obstacle]))
    was, now = _arguments_meant(found)
    return Finding(
        rule=found.rule.id,
        level=level,
        direction=found.direction,
        op=str(name),
        old=old.declaration.text if old else None,
        new=new.declaration.text if new else None,
        message=message,
        breaks=found.breaks,
        silent=found.silent,
        witness=found.witness.code if found.witness else None,
        old_location=None,
        new_location=None,
        allowed=entry.as_written() if entry else None,
        namespace=name.library,
        impact=_impact(found),
        witness_fails=found.witness is not None and found.witness.fails,
        is_core=is_core,
        fix=(REMOVED if new is None else found.rule).fix,
        used_at=uses.uses,
        cause=hit.message,
        argument=now or was,
        remarks=tuple(remarks),
        reasons=reasons,
        obstacle=obstacle,
    )


def _arguments_meant(found: Detection) -> tuple[str, str]:
    """The old and the new name of the argument that it is about. Either may be empty."""
    old, hit = found.old, found.hit
    was = old.schema.arguments[hit.old_index].name if old and hit.old_index is not None else ""
    return was, hit.subject or (hit.match.new.name if hit.match else "")


def _places(found: Detection) -> tuple[Location | None, Location | None]:
    was, now = _arguments_meant(found)
    before = found.old.declaration.locate(was) if found.old else None
    return before, found.new.declaration.locate(now) if found.new else None


def _impact(found: Detection) -> str:
    if found.direction == "forward" and found.breaks:
        return "programs made with the new schema, on an old runtime"
    trigger = found.hit.trigger
    exported = "torch.export " if trigger is Trigger.BY_KEYWORD else ""
    words = {
        CALLERS: _CALLERS[trigger],
        SAVED: f"saved {exported}programs",
        KERNELS: "kernels and C++ callers built for the old signature",
    }
    return ", ".join(words[who] for who in found.breaks) or "nobody"
