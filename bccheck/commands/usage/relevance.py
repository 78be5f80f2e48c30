"""Decides whether a detection hits a project, by how the project uses the operator."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bccheck.commands.usage.call_hits import is_call_hit, is_kernel_adapted
from bccheck.commands.usage.catalogue import catalogue_of
from bccheck.commands.usage.runtimes import RUNTIMES, Harm, harm_of
from bccheck.common.errors import counted
from bccheck.common.matching import group
from bccheck.model.facts import Declaration, Role, Use
from bccheck.model.signatures import CppKernel
from bccheck.model.snapshot import Snapshot
from bccheck.policy.verdict import Relevance
from bccheck.rules.changes import operators
from bccheck.rules.compare.calls import bind
from bccheck.rules.compare.change import Trigger
from bccheck.rules.compare.engine import Detection
from bccheck.rules.compare.torch_verdict import is_backward_compatible
from bccheck.rules.linting.cpp_kernels import spelled_arguments
from bccheck.rules.registry import KERNELS, SAVED, Scope, Severity
from bccheck.schema.model import Schema
from bccheck.schema.names import OperatorName

_KERNELS = (Role.KERNEL, Role.PYTHON_KERNEL, Role.DERIVATIVE, Role.LISTED)
_ONLY_LABELS = (Severity.RELABELLED, Severity.REPRINTED)
_SYMINT_RULES = ("symint-made-int", "int-made-symint")


class _Effect(NamedTuple):
    """What a detection does to one use."""

    is_fatal: bool = False
    """Whether the use is sure to stop working, whatever the rule's own level."""
    harm: Harm | None = None


class UsedOperators:
    def __init__(
        self, uses: Sequence[Use], old: Snapshot, new: Snapshot, detections: Sequence[Detection]
    ) -> None:
        before, self._after = catalogue_of(old.declarations), catalogue_of(new.declarations)
        self._uses = uses
        self._causes = group(detections, lambda found: found.schema)
        self._by_schema: dict[Schema, list[Use]] = defaultdict(list)
        self._missing: dict[str, Use] = {}
        used = set()
        for use in uses:
            schemas = before.reached(use) or self._after.reached(use)
            for schema in schemas:
                self._by_schema[schema].append(use)
            if not schemas:
                self._missing.setdefault(use.op, use)
            if (schemas or not use.is_tentative) and use.role is not Role.FUNCTION:
                used.add(use.op)
        self.count = len(used)

    def may_use(self, name: OperatorName) -> bool:
        """Whether some use has this name, for an operator that has no schema to match it with."""
        return any(
            use.name == name.name and (use.namespace in ("", name.namespace) or not name.namespace)
            for use in self._uses
        )

    def notes(self, left_out: Sequence[Declaration]) -> list[str]:
        """`left_out` are the old side's schemas that were not compared."""
        catalogue = catalogue_of(left_out)
        unchecked, strangers = [], []
        for _, use in sorted(self._missing.items()):
            if catalogue.named(use):
                unchecked.append(use)
            elif not (use.is_tentative or use.is_optional):
                strangers.append(use)
        notes = []
        if unchecked:
            notes.append(f"among those not compared: {_in_use(unchecked)}")
        if strangers:
            notes.append(f"neither side has {_in_use(strangers)}")
        return notes

    def relevance(self, found: Detection) -> Relevance:
        effects = ((use, self._effect(use, found)) for use in self._by_schema.get(found.schema, ()))
        hits = [(use, effect) for use, effect in effects if effect is not None]
        harms = [effect.harm for _, effect in hits if effect.harm]
        is_silent = None
        if harms and all(use.role in RUNTIMES for use, _ in hits):
            is_silent = any(harm.is_silent for harm in harms)
        return Relevance(
            tuple(dict.fromkeys(use.location for use, _ in hits)),
            is_fatal=any(effect.is_fatal for _, effect in hits),
            is_doubtful=all(use.is_versioned or use.role is Role.FUNCTION for use, _ in hits),
            remark="; ".join(dict.fromkeys(harm.message for harm in harms)),
            breaks={
                SAVED if use.role in RUNTIMES else KERNELS for use, effect in hits if effect.harm
            },
            is_silent=is_silent,
        )

    def _effect(self, use: Use, found: Detection) -> _Effect | None:
        if found.rule is operators.BINDING_REMOVED:  # Only `torch.NAME` is seen, and no method.
            is_lost = found.new is not None and "torch" not in found.new.declaration.bindings
            return _Effect() if is_lost and use.is_tentative and use.kind != "converter" else None
        if use.role is Role.FUNCTION:  # It may be wrapped in Python, and take anything.
            is_gone = found.rule is operators.REMOVED and not self._after.named(use)
            return _Effect() if is_gone and not use.is_optional else None
        if found.direction == "forward" or found.old is None:
            return _Effect()
        if found.rule is operators.REMOVED:
            return _Effect() if self._is_missed(use, found.schema) else None
        if found.rule is operators.CAPTURED:
            return _Effect() if _is_captured(use, found) else None
        if found.rule.scope is Scope.SOURCES:  # Some builds have lost the operator.
            return None if use.is_optional else _Effect()
        if use.role in RUNTIMES:
            return self._effect_on_model(use, found)
        if use.role is Role.SHIM:
            return None  # PyTorch keeps the functions of its C shim as they were.
        if found.rule.id in _SYMINT_RULES and use.role in (*_KERNELS, Role.NAMED):
            return _effect_of_symint(use, found)
        if use.role is Role.NAMED:
            return _effect_on_converter(use, found)
        if is_kernel_adapted(use, found):
            return None
        if use.role in _KERNELS and KERNELS in found.breaks:
            return _Effect(is_fatal=True)
        if use.role is Role.LISTED or found.rule.severity is Severity.HARMLESS:
            return _Effect()
        if found.rule.severity is Severity.NAMED:
            return _Effect(is_fatal=True) if use.role is Role.EXPORTED and found.breaks else None
        if use.role in _KERNELS:
            is_hit = use.role is Role.PYTHON_KERNEL and _changes_keywords(found)
            return _Effect() if is_hit else None
        # An exported program calls through Python, where `...` makes no difference.
        if use.role is Role.EXPORTED and found.rule.id == "varargs-changed":
            return None
        return _Effect() if is_call_hit(use, found) else None

    def _is_missed(self, use: Use, gone: Schema) -> bool:
        if use.is_optional:
            return False
        if use.overload is not None or use.is_mangled or use.role is Role.LISTED:
            return True
        remaining = self._after.named(use)
        if use.role is Role.NAMED or (use.role is Role.CALLER and not use.source):  # As in a table.
            return not remaining
        # A call that names no overload does not notice one being renamed.
        renamed = (schema._replace(overload=gone.overload) for schema in remaining)
        return not any(is_backward_compatible(gone, schema) for schema in renamed)

    def _effect_on_model(self, use: Use, found: Detection) -> _Effect | None:
        assert found.new is not None
        if found.hit.trigger is Trigger.UNBOUND and SAVED in found.breaks:
            return _Effect()
        harm = harm_of(use, found.schema, found.new.schema)
        if harm is None:
            return None
        # The runtime judges the schema as a whole. The edits that it cannot see are not blamed.
        causes = [each for each in self._causes[found.schema] if _is_seen_by(use.role, each)]
        return _Effect(True, harm) if found in causes or not causes else None


def _in_use(uses: list[Use]) -> str:
    listed = ", ".join(f"{use.op} ({use.location})" for use in uses)
    return f"{counted(len(uses), 'operator')} in use: {listed}"


def _is_seen_by(role: Role, found: Detection) -> bool:
    severity, trigger = found.rule.severity, found.hit.trigger
    is_unbound = trigger is Trigger.UNBOUND or found.direction == "forward"
    if is_unbound or severity in (Severity.HARMLESS, *_ONLY_LABELS):
        return False
    if role is Role.COMPILED:
        is_unseen = trigger in (Trigger.BY_POSITION, Trigger.OMITTED)
        return not is_unseen and severity is not Severity.SIGNATURE
    if trigger is Trigger.BY_KEYWORD or found.rule.id == "argument-made-keyword-only":
        return False
    if role is Role.EXECUTORCH:
        return trigger is not Trigger.OMITTED
    return found.rule.id != "defaulted-argument-added"


def _is_captured(use: Use, found: Detection) -> bool:
    if use.role is Role.LISTED:
        return True
    if use.role not in (Role.CALLER, Role.SCRIPTED) or use.overload is not None:
        return False
    return use.call is None or found.new is None or bind(use.call, found.new.schema) is not None


def _fatal(found: Detection, user: str) -> _Effect:
    """A rule that names no kernel among those who break would not say why this one does."""
    if KERNELS in found.breaks:
        return _Effect(is_fatal=True)
    return _Effect(True, Harm(f"a {user} is written for the old signature"))


def _effect_on_converter(use: Use, found: Detection) -> _Effect | None:
    """One that spells out the arguments shows which schema it is written for."""
    assert found.new is not None
    old, new = ([each.name for each in s.arguments] for s in (found.schema, found.new.schema))
    is_adapted = old != new and spelled_arguments(use) == new
    if is_adapted or found.rule.severity in _ONLY_LABELS:
        return None
    return _Effect() if found.rule.severity is Severity.HARMLESS else _fatal(found, "converter")


def _effect_of_symint(use: Use, found: Detection) -> _Effect | None:
    """Most kernels take `int64_t` whether the schema says `int` or `SymInt`."""
    takes_symint = isinstance(use.kernel, CppKernel) and use.kernel.takes_symint
    if use.follows_symint or (takes_symint and KERNELS in found.breaks):
        return _fatal(found, "kernel under `symint:`")
    return _Effect() if use.role is Role.LISTED else None


def _changes_keywords(found: Detection) -> bool:
    """A Python kernel is handed keyword-only arguments by name."""
    match = found.hit.match
    if match is None or match.is_return or not (match.old.keyword_only or match.new.keyword_only):
        return False
    return found.hit.trigger in (Trigger.BY_KEYWORD, Trigger.BY_POSITION)
