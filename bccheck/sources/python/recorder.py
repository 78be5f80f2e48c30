"""Turns the registrations that the evaluator reaches into facts."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from bccheck.facts import Declaration, Reading, Role, Site, Unknown, Use
from bccheck.location import Location
from bccheck.sources.holes import has_holes, holes_in, known_start, shown
from bccheck.sources.project import Unparsable
from bccheck.sources.python.opaque import as_text, is_argument
from bccheck.sources.python.values import Arguments, CustomOp, Function, Origin, Scope, origin_of
from bccheck.sources.schema_text import computed_use, declare, name_in, named_use

if TYPE_CHECKING:
    from bccheck.sources.python.evaluator import Evaluator


class _CallSite(NamedTuple):
    origin: Origin
    has_arguments: bool


class Recorder:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._sites: list[_CallSite] = []
        self._found: dict[Declaration | Unknown | Use, None] = {}
        self._count = 0
        self.needs_a_caller = False
        """Whether something found since `take` would be better known with the
        function's arguments."""
        self.followed: set[Location] = set()
        self.unreadable_imports: list[Unknown] = []

    def take(self) -> Reading:
        """What was found since the last time."""
        found, self._found, self.needs_a_caller = self._found, {}, False
        declarations = [fact for fact in found if isinstance(fact, Declaration)]
        return Reading(
            tuple(sorted(declarations, key=lambda declaration: declaration.line)),
            tuple(fact for fact in found if isinstance(fact, Unknown)),
            tuple(fact for fact in found if isinstance(fact, Use)),
        )

    @contextmanager
    def at(self, node: ast.expr, scope: Scope, arguments: Arguments) -> Iterator[None]:
        self._sites.append(_CallSite(scope.origin_at(node), bool(arguments.values)))
        try:
            yield
        finally:
            self._sites.pop()

    @contextmanager
    def following(self, function: Function) -> Iterator[None]:
        """Once a caller has made a function register something, its own reading is not needed."""
        before = self._count
        yield
        if self._count > before:
            self.followed.add(function.location)

    def note_unreadable_import(self, path: str, error: Unparsable) -> None:
        location = Location(path, error.line)
        self.unreadable_imports.append(Unknown(location, str(error), file=path, is_whole_file=True))

    def _own_site(self) -> Origin:
        """The line of this file to which a registration is owed: `add("f")`, not `add`'s body."""
        own = [site for site in self._sites if site.origin.module.path == self._evaluator.path]
        return next((site for site in own if site.has_arguments), own[-1]).origin

    def _add(self, fact: Declaration | Unknown | Use, *unknown_parts: Any) -> None:
        self._found[fact] = None
        self._count += 1
        if unknown_parts and (len(self._sites) == 1 or any(map(is_argument, unknown_parts))):
            self.needs_a_caller = True

    def declare(
        self, schema: Any, namespace: Any, placeholder: str = "library", refusal: str = ""
    ) -> None:
        """`namespace` is that of the library, and `placeholder` a name for it if it is
        not known."""
        if self._evaluator.is_muted or not self._sites:
            return
        text = as_text(self._evaluator.force(schema))
        known_namespace = (
            namespace if isinstance(namespace, str) and not has_holes(namespace) else ""
        )
        if has_holes(text):
            self._add(self._unknown(text, known_namespace), text)
            return
        if "(" not in text and len(self._sites) > 1:
            return  # A helper that takes a name or a schema was given a name.
        origin = origin_of(text) or self._own_site()
        branches = self._evaluator.branches
        site = Site(origin.module.path, branches.label(), branches.condition())
        found = declare(text, known_namespace, origin.location, site, origin.excerpt, placeholder)
        found = found._replace(refusal=found.refusal or refusal)
        if found.placeholder_namespace:
            self._add(found, namespace)
        else:
            self._add(found)

    def _unknown(self, text: str, namespace: str) -> Unknown:
        start = known_start(text)
        holes = holes_in(text)
        worst = max(holes, key=lambda hole: (hole.is_refused, bool(hole.problem)))
        return Unknown(
            self._own_site().location,
            worst.problem or "its schema is computed",
            name_in(start, namespace) if "(" in start else "",
            self._evaluator.path,
            shown(text),
            worst.is_refused,
        )

    def kernel(self, operator: Any, namespace: Any) -> None:
        """`operator` is a name, or the operator itself."""
        if self._evaluator.is_muted or not self._sites:
            return
        origin = self._own_site()
        operator = self._evaluator.force(operator)
        if isinstance(operator, CustomOp):
            operator = self._evaluator.force(operator.name)
        known_namespace = (
            namespace if isinstance(namespace, str) and not has_holes(namespace) else ""
        )
        use = None
        if found := self._evaluator.uses.operator(operator, Role.PYTHON_KERNEL, origin.location):
            use = found[0]
            self._evaluator.uses.forget_mention(use, origin.first, origin.last)
        elif isinstance(operator, str):
            use = named_use(operator, known_namespace, Role.PYTHON_KERNEL, origin.location)
        if use is None:
            self._add(computed_use(origin.location), operator)
        elif use.namespace:
            self._add(use)
        else:
            self._add(use, namespace)
