"""Two snapshots and a policy in, a report out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from bccheck.commands.comparable import comparable
from bccheck.commands.unread import account_for_unread, listed_once
from bccheck.common.errors import BccheckError, counted
from bccheck.inputs.snapshots import describe_skipped, size_of
from bccheck.model.findings import ERROR, INFO, WARNING, Deprecation, Presentation, Report, Summary
from bccheck.model.snapshot import Snapshot
from bccheck.policy.allowlist import Allowlist, describe_stale
from bccheck.policy.comments import Comments
from bccheck.policy.entries import AllowEntry
from bccheck.policy.entry_index import names_operator
from bccheck.policy.profiles import FORWARD_RULE, OFF, Profile
from bccheck.policy.verdict import Judged, Relevance, judge, judge_problems, worst_first
from bccheck.rules.changes.operators import ADDED, UNKNOWN_EDITED
from bccheck.rules.compare.engine import Detection, compare
from bccheck.rules.registry import CALLERS, KERNELS, Problem, Rule
from bccheck.schema.names import OperatorName

if TYPE_CHECKING:
    from bccheck.commands.blame import Blame
    from bccheck.commands.released import Earlier
    from bccheck.commands.usage.collect import Usage


class Policy(NamedTuple):
    today: date
    profile: Profile = Profile()
    entries: Sequence[AllowEntry] = ()
    ignore: Sequence[str] = ()
    namespaces: Sequence[str] = ()
    usage: Usage | None = None
    fail_on_unknown: bool = False
    as_torch_script: bool = False
    """Take core tags and upgraders from the installed PyTorch, as its own script does."""
    internal: Sequence[str] = ()
    release: Earlier | None = None
    fork: Earlier | None = None
    """For a hook on a branch, its merge base."""


class Outcome(NamedTuple):
    report: Report
    judged: list[Judged]
    stale: list[AllowEntry]
    """The entries that may be pruned."""


def check_snapshots(
    old: Snapshot,
    new: Snapshot,
    policy: Policy,
    *,
    is_changelog: bool = False,
    is_in_git: bool = False,
) -> Outcome:
    return _Check(old, new, policy, is_changelog, is_in_git).outcome()


class _Check:
    """The steps of one check, in order. Each adds what it has to say to the notes and remarks."""

    def __init__(
        self, old: Snapshot, new: Snapshot, policy: Policy, is_changelog: bool, is_in_git: bool
    ) -> None:
        self._policy = policy
        self._is_changelog = is_changelog
        self._is_in_git = is_in_git
        if old.is_source and new.is_source:
            from bccheck.commands.mismatches import with_changed_uses

            old, new = with_changed_uses(old, new)
        old, new, self._notes, self._left_out = comparable(old, new, policy.namespaces)
        self._remarks: list[str] = []
        self._use_counts: tuple[int | None, int | None] = None, None
        self._warnings = [*old.warnings, *new.warnings]
        self._sizes = size_of(old), size_of(new)
        accounted = account_for_unread(old, new, lists_all=not is_in_git)
        self._old, self._new, self._edits, self._unknowns = accounted
        unsearched = listed_once(new.unsearched)
        self._unknowns += [each for each in unsearched if each not in self._unknowns]
        is_forward = policy.profile.forward_level != OFF
        self._detections = compare(self._old, self._new, forward=is_forward)
        self._allowlist = Allowlist(
            policy.entries, policy.today, policy.ignore, spans_commits=is_changelog or is_in_git
        )
        self._blames = self._find_blames()

    def outcome(self) -> Outcome:
        policy = self._policy
        problems = self._problems()
        relevance = self._narrow_to_uses(problems)
        deprecated = self._deprecations(problems)
        of_schemas = judge(
            self._worth_judging(),
            policy.profile,
            self._allowlist,
            build=self._new.build if policy.as_torch_script else None,
            relevance=relevance,
            ceiling=self._ceiling,
            lists_info=self._is_changelog,
        )
        of_uses: Iterable[Judged] = ()
        if problems:
            from bccheck.rules.mending.sources import Sources

            comments, fix_for = Comments([self._new]), Sources([self._new], self._old).fix_for
            of_uses = judge_problems(problems, policy.profile, self._allowlist, comments, fix_for)
        judged = worst_first(of_schemas, of_uses)
        stale = self._stale_entries()
        return Outcome(self._report(judged, deprecated), judged, stale)

    def _worth_judging(self) -> list[Detection]:
        """`check` only counts additions, and a release may have hundreds."""
        if self._is_changelog or self._policy.profile.level(ADDED) != INFO:
            return self._detections
        return [found for found in self._detections if found.rule is not ADDED]

    def _is_internal(self, name: OperatorName | None) -> bool:
        return any(names_operator(pattern, name) for pattern in self._policy.internal)

    def _find_blames(self) -> list[Blame]:
        policy = self._policy
        if not (policy.release or policy.fork):
            return []
        names = {found.schema.name for found in self._detections if self._may_be_listed(found)}
        names |= {edit.name.name for edit in self._edits if edit.name}
        if not names:
            return []
        from bccheck.commands.blame import Blame

        states = [state for read in (policy.release, policy.fork) if read and (state := read())]
        if policy.release and (release := policy.release()):
            self._warnings += self._doubts_about(release)
        return [Blame(state, self._old, self._new, names, policy.profile) for state in states]

    def _doubts_about(self, release: Snapshot) -> Iterator[str]:
        own = {declaration.name for declaration in self._old.declarations}
        if own.isdisjoint(declaration.name for declaration in release.declarations):
            yield f"{release.name} is seen to have none of these operators"
        changed = (found.old.declaration for found in self._detections if found.old)
        files = sorted({each.site.file for each in changed if each.site})
        for file in filter(release.has_skipped, files):
            yield (
                f"{file} is skipped in {release.name}, so its operators stay guarded;"
                " to have it read there, name its folder in `sources`"
            )

    def _may_be_listed(self, found: Detection) -> bool:
        if found.old is None or self._is_internal(found.old.declaration.name):
            return False
        level = self._policy.profile.level(found.rule, found.direction)
        return level in (ERROR, WARNING) or self._policy.usage is not None

    def _ceiling(self, found: Detection) -> str:
        """The uses of what is internal or unreleased are all in the tree, and are held to it."""
        if self._is_internal(found.subject.declaration.name):
            return INFO
        if not self._blames or not self._may_be_listed(found):
            return ERROR
        ceilings = {blame.ceiling(found) for blame in self._blames}
        return next(level for level in (INFO, WARNING, ERROR) if level in ceilings)

    def _problems(self) -> list[tuple[Rule, Problem]]:
        problems = [
            (UNKNOWN_EDITED, edit)
            for edit in self._edits
            if not self._is_internal(edit.name)
            if all(blame.may_have(edit.name) for blame in self._blames)
        ]
        if self._old.is_source and self._new.is_source:
            from bccheck.commands.mismatches import find_mismatches

            unguarded = frozenset(
                found.schema.op
                for found in self._detections
                if (CALLERS in found.breaks or found.silent) and self._ceiling(found) == INFO
            )
            mismatches = find_mismatches(self._old, self._new, self._detections, unguarded)
            problems += mismatches.problems
            self._use_counts = mismatches.uses_checked, mismatches.uses_unchecked
        return problems

    def _narrow_to_uses(
        self, problems: list[tuple[Rule, Problem]]
    ) -> Callable[[Detection], Relevance] | None:
        """Drops the problems of operators that are not used, and returns what tells the rest."""
        usage = self._policy.usage
        if usage is None:
            return None
        from bccheck.commands.usage.relevance import UsedOperators

        used = UsedOperators(usage.uses, self._old, self._new, self._detections)
        if not (used.count or usage.models or self._left_out):
            raise BccheckError("--used-by: uses no operators that bccheck can see")
        problems[:] = [(rule, p) for rule, p in problems if p.name is None or used.may_use(p.name)]
        self._notes += [*usage.warnings, *used.notes(self._left_out)]
        self._remarks.append(f"{counted(used.count, 'operator')} used")
        return used.relevance

    def _deprecations(self, problems: list[tuple[Rule, Problem]]) -> tuple[Deprecation, ...]:
        """Adds the uses of deprecated operators to the problems. Old calls are `lint`'s to list."""
        policy = self._policy
        entries = [entry for entry in policy.entries if entry.after]
        if not entries:
            return ()
        from bccheck.commands.deprecations import Deprecations, added_calls

        deprecations = Deprecations(entries, [self._new], policy.today)
        self._allowlist.note_used(deprecations.entries)
        self._allowlist.note_used(filter(self._may_deprecate_unseen, entries))
        if policy.usage is not None:
            problems += deprecations.problems(policy.usage.uses)
        elif self._old.is_source:
            problems += deprecations.problems(added_calls(self._old, self._new))
        return deprecations.listed()

    def _may_deprecate_unseen(self, entry: AllowEntry) -> bool:
        """Whether its operator may be unread, or belong to a library that is not compared."""
        if any(not unknown.op for unknown in self._new.unknowns):
            return True
        libraries = {each.name.library for each in self._old.declarations}
        return not self._is_in_git and entry.op.partition("::")[0] not in libraries

    def _stale_entries(self) -> list[AllowEntry]:
        policy, expired = self._policy, self._allowlist.expired()
        # An entry is not unused for matching nothing in a run that did not look at all it covers.
        unused = [] if policy.namespaces else self._allowlist.unused()
        unused = [entry for entry in unused if not entry.is_for_lint]
        if policy.profile.forward_level == OFF:
            unused = [entry for entry in unused if entry.rule != FORWARD_RULE]
        needed = self._needed_by_the_release() if expired or unused else set()
        expired = [entry for entry in expired if entry not in needed and not entry.is_standing]
        unused = [entry for entry in unused if entry not in needed]
        self._notes += describe_stale(expired, unused)
        return expired + unused

    def _needed_by_the_release(self) -> set[AllowEntry]:
        """The entries whose reasons belong in the notes of the next release."""
        policy = self._policy
        release = policy.release() if policy.release else None
        if release is None:
            return set()
        from bccheck.commands.blame import breaks_since

        # On the first day there was, no entry has expired.
        allowlist = Allowlist(policy.entries, date.min, spans_commits=True)
        list(judge(breaks_since(release, self._new, policy.profile), policy.profile, allowlist))
        return allowlist.matched

    def _report(self, judged: list[Judged], deprecated: tuple[Deprecation, ...]) -> Report:
        broken = {each.subject for each in judged if each.finding.fails}
        allowed = {each.subject for each in judged if each.finding.level == ERROR} - broken
        added = {found.schema for found in self._detections if found.old is None}
        remarks = [*self._remarks, *self._what_is_not_listed(judged), *describe_skipped(self._new)]
        overloaded = frozenset(
            each.name.packet
            for each in judged
            if each.name and each.name.overload and each.finding.level != INFO
        )
        findings = (each.finding for each in judged)
        unknowns, usage = self._unknowns, self._policy.usage
        is_partly_unread = bool(unknowns or (usage and usage.warnings))
        counts = len(broken), len(allowed), len(added), len(unknowns)
        return Report(
            ok=not broken and not (self._policy.fail_on_unknown and is_partly_unread),
            summary=Summary(*self._sizes, *counts, *self._use_counts),
            findings=tuple(each for each in findings if self._is_changelog or each.level != INFO),
            unknowns=tuple(unknowns),
            notes=tuple(self._notes),
            warnings=tuple(dict.fromkeys(self._warnings)),
            presentation=Presentation(self._is_changelog, tuple(remarks), overloaded=overloaded),
            deprecated=deprecated,
        )

    def _what_is_not_listed(self, judged: list[Judged]) -> Iterator[str]:
        if self._is_changelog:
            return
        listed = {each.finding.op for each in judged if each.finding.level != INFO}
        unreleased = {
            each.finding.op
            for each in judged
            if each.finding.is_unguarded and each.finding.old and not self._is_internal(each.name)
        }
        signatures = {each.finding.op for each in judged if KERNELS in each.finding.breaks}
        if unreleased := unreleased - listed:
            yield f"{counted(len(unreleased), 'operator')} changed, but not from what users have"
        if signatures := signatures - listed - unreleased:
            yield f"{counted(len(signatures), 'C++ signature')} changed (see `bccheck diff`)"
