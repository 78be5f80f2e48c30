"""Turns the registrations that the evaluator reaches into facts."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from bccheck.model.facts import (
    CustomOpOptions,
    Declaration,
    Kind,
    Owner,
    Reading,
    Requirement,
    Role,
    Site,
    Unknown,
    UnknownPart,
    Use,
    names_starting,
)
from bccheck.model.location import Location
from bccheck.readers.forms import Form
from bccheck.readers.holes import HOLE, as_partial, has_holes, holes_in, known_start, shown
from bccheck.readers.project import Unparsable
from bccheck.readers.python.first_releases import Need
from bccheck.readers.python.inference import lenient_signature
from bccheck.readers.python.kernel_signatures import describe_kernel
from bccheck.readers.python.places import Origin, origin_of, text_from
from bccheck.readers.python.values import (
    Arguments,
    CustomOp,
    Function,
    Opaque,
    Scope,
    as_text,
    is_argument,
    source_of,
)
from bccheck.readers.schema_text import computed_use, declare, name_in, named_use, tags_in

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator


class _CallSite(NamedTuple):
    node: ast.expr
    origin: Origin
    has_arguments: bool
    decorated: Function | None
    """The function that is its one argument, as under a decorator."""
    caller: Function | None


class _Signature(NamedTuple):
    function: Any
    mutated: Any
    tags: Any
    is_inferred: bool


_FUNCTION_SIGNATURE = UnknownPart(
    "the code that makes its schema cannot be followed, so its function's signature stands in", ""
)


class Recorder:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._sites: list[_CallSite] = []
        self._found: dict[Declaration | Unknown | Use | Owner | Requirement, None] = {}
        self._needs: list[Need] = []
        self._count = 0
        self._signatures: list[_Signature] = []
        self.needs_a_caller = False
        """Whether the function's arguments would tell more of what was found since `take`."""
        self.has_own_declaration = False
        """Whether the function that is being read calls `define` itself, rather than a helper."""
        self.followed: set[Location] = set()
        self.devices: set[str] = set()
        self.unreadable_imports: list[Unknown] = []

    def take(self) -> Reading:
        """What was found since the last time."""
        found, self._found, self.needs_a_caller = self._found, {}, False
        self._signatures, self._needs, self.has_own_declaration = [], [], False
        declarations = [fact for fact in found if isinstance(fact, Declaration)]
        return Reading(
            tuple(sorted(declarations, key=lambda declaration: declaration.line)),
            tuple(fact for fact in found if isinstance(fact, Unknown)),
            tuple(fact for fact in found if isinstance(fact, Use)),
            requirements=tuple(fact for fact in found if isinstance(fact, Requirement)),
            libraries=tuple(fact for fact in found if isinstance(fact, Owner)),
        )

    @contextmanager
    def at(self, node: ast.expr, scope: Scope, arguments: Arguments) -> Iterator[None]:
        given = arguments.values
        decorated = given[0] if len(given) == 1 and isinstance(given[0], Function) else None
        site = _CallSite(node, Origin(scope.module, node), bool(given), decorated, scope.function)
        self._sites.append(site)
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

    def is_in_function(self, name: str) -> bool:
        caller = self._sites[-1].caller
        return caller is not None and caller.node.name == name

    def note_unreadable_import(self, path: str, error: Unparsable) -> None:
        location = Location(path, error.line)
        self.unreadable_imports.append(Unknown(location, str(error), file=path, is_whole_file=True))

    def _own_site(self) -> Origin:
        return self._own_call().origin

    def _own_call(self) -> _CallSite:
        """The call in this file to which a registration is owed: `add("f")`, not `add`'s body."""
        own = [site for site in self._sites if site.origin.module.path == self._evaluator.path]
        return next((site for site in own if site.has_arguments), own[-1])

    def _add(self, fact: Declaration | Unknown | Use, *unknown_parts: Any) -> None:
        self._found[fact] = None
        self._count += 1
        op = str(fact.name) if isinstance(fact, Declaration) else fact.op
        for what, first in self._needs:
            self._found[Requirement(op, what, fact.location, first)] = None
        self._needs = []
        if unknown_parts and (len(self._sites) == 1 or any(map(is_argument, unknown_parts))):
            self.needs_a_caller = True

    def note_needs(self, needs: Iterable[Need]) -> None:
        """They belong to the next registration. Code that tests for a release needs none."""
        needs, guards = list(needs), self._evaluator.guards
        if not needs or self._evaluator.is_muted or guards.is_versioned():
            return
        if not guards.has_asked(lambda dotted: f"{dotted}.".startswith("torch.library.")):
            self._needs += needs

    def note_signature(
        self, function: Any, mutated: Any, tags: Any, *, is_inferred: bool = True
    ) -> None:
        """Keeps a function whose signature was asked for, in case its schema cannot be followed."""
        if not self._evaluator.is_muted:
            self._signatures.append(_Signature(function, mutated, tags, is_inferred))

    def declare(
        self,
        schema: Any,
        namespace: Any,
        placeholder: str = "library",
        refusal: str = "",
        named_by_wrapper: tuple[str, ...] = (),
        custom_op: CustomOpOptions | None = None,
        tags: Any = None,
    ) -> None:
        """Records a schema. `placeholder` stands for the `namespace` if that is unknown."""
        if self._evaluator.is_muted:
            return
        written = as_text(self._evaluator.force(schema))
        text, origin = str(written), origin_of(written)
        unknown_values = [written] if has_holes(written) else []
        repeats_namespace = bool(namespace) and text.lstrip().startswith(f"{namespace}::")
        if (hole := HOLE.match(text)) and text.startswith("::", hole.end()):
            text, namespace, placeholder = text[hole.end() + 2 :], "", "library"
        known_namespace = _known(namespace)
        if "(" not in text and not has_holes(text) and len(self._sites) > 1:
            return  # A helper that takes a name or a schema was given a name.

        whole = as_partial(text) if has_holes(text) else (text, ())
        signature = None if whole else self._from_function_signature(text)
        self._signatures = []
        if signature:
            origin = origin_of(signature)
            whole = as_partial(signature)
        if whole is None:
            self._add(self._unknown(text, known_namespace), written)
            return
        text, parts = whole
        origin = origin or self._own_site()
        branches = self._evaluator.branches
        site = Site(origin.module.path, branches.label(), branches.condition())
        found = declare(text, known_namespace, origin.location, site, origin.pieces(), placeholder)
        found = found._replace(
            refusal=found.refusal or refusal,
            unknown_parts=(_FUNCTION_SIGNATURE, *parts) if signature else parts,
            is_function_signature=bool(signature),
            named_by_wrapper=named_by_wrapper,
            custom_op=custom_op,
            tags=tags_in(source_of(self._evaluator.force(tags))),
            repeats_namespace=repeats_namespace,
            through=self._helper_calls(is_by_wrapper=placeholder in self._evaluator.calls.wrappers),
            is_fallback=self._evaluator.guards.is_fallback(),
        )
        if found.placeholder_namespace:
            unknown_values.append(namespace)
        self.has_own_declaration |= len(self._sites) == 1
        self._add(found, *unknown_values)

    def _helper_calls(self, is_by_wrapper: bool) -> tuple[tuple[str, str], ...]:
        """A call of `define` or of a configured wrapper is read without being followed."""
        sites = [
            site
            for site in (self._sites[:-1] if is_by_wrapper else self._sites)
            if getattr(getattr(site.node, "func", None), "attr", "") != "define"
        ]
        return tuple((site.origin.module.path, ast.unparse(site.node)) for site in sites)

    def note_unfollowed(self, arguments: Arguments) -> None:
        """Records a call of something that may declare an operator, but cannot be followed."""
        if self._evaluator.is_muted:
            return
        reason, source = "it calls a helper that cannot be followed", source_of(arguments.values)
        unknown = Unknown(self._own_site().location, reason, "", self._evaluator.path, source)
        self._add(unknown, arguments.values)

    def declare_stored(self, values: list[Any]) -> None:
        """Declares a function that is put in a table, which a loop registers later."""
        if self._evaluator.is_muted:
            return
        self.needs_a_caller |= any(map(is_argument, values))
        functions = [each for each in values if isinstance(each, Function) and each.node.returns]
        if functions and self._sites:
            self.note_signature(functions[0], (), (), is_inferred=False)
            self.declare(Opaque(), "")

    def _from_function_signature(self, text: str) -> str | None:
        """The operator's name, with the signature of the function that its schema came from."""
        if any(hole.is_refused for hole in holes_in(text)):
            return None
        function, mutated, tags = self._own_call().decorated, (), ()
        if asked := [each for each in self._signatures if each.is_inferred] or self._signatures:
            # Later attempts for the same function are for an older PyTorch.
            first = next(each for each in asked if each.function is asked[-1].function)
            function, mutated, tags, _ = first
        if not (found := lenient_signature(self._evaluator, function, mutated, tags)):
            return None
        function_name, signature = found
        name, is_whole_name, _ = known_start(text).partition("(")
        if not is_whole_name:
            written = shown(text.partition("(")[0])
            if "::" in name and not re.search(rf"\b{function_name}\b|{{\?}}", written):
                return None  # It is named after something else.
            namespace, colons, _ = name.rpartition("::")
            name = namespace + colons + function_name
        return text_from(name + signature, origin_of(signature))

    def _unknown(self, text: str, namespace: str) -> Unknown:
        start = known_start(text)
        name, is_whole_name, _ = start.partition("(")
        worst = max(holes_in(text), key=lambda hole: (hole.is_refused, bool(hole.problem)))
        return Unknown(
            self._own_site().location,
            worst.problem or "its schema is computed",
            name_in(start, namespace) if is_whole_name else "",
            self._evaluator.path,
            shown(text),
            worst.is_refused,
            # In Python, a namespace in capitals is no macro.
            could_be=f"{namespace}::*" if namespace.isupper() else names_starting(namespace, name),
        )

    def note_library(self, namespace: str) -> None:
        if not self._evaluator.is_muted and not has_holes(namespace):
            self._found[Owner(namespace, self._own_site().location)] = None

    def _use_of(self, operator: Any, namespace: Any) -> Use | None:
        """`operator` is a name, or the operator itself."""
        uses, origin = self._evaluator.uses, self._own_site()
        operator = self._evaluator.force(operator)
        if isinstance(operator, CustomOp):
            operator = self._evaluator.force(operator.name)
        if isinstance(operator, str):
            return named_use(operator, _known(namespace), Role.PYTHON_KERNEL, origin.location)
        found = uses.operator(uses.as_operator(operator), Role.PYTHON_KERNEL, origin.location)
        if found:
            uses.forget_mention(found[0], origin.node)
        return found and found[0]

    def look_up(self, operator: Any, namespace: Any, form: Form) -> None:
        """Records a registration that only needs its operator to exist."""
        if self._evaluator.is_muted:
            return
        value, marks_effect = self._evaluator.force(operator), form.makes == "effect"
        self.needs_a_caller |= is_argument(value)
        if use := self._use_of(operator, namespace):
            use = use._replace(role=Role.CALLER, kind="lookup", marks_effect=marks_effect)
            use = use._replace(needs_only_a_name=marks_effect or form.name == "register_autocast")
            self._add(self._evaluator.guards.applied_to(use, _dotted(use)))
        elif not marks_effect:  # Any Python function may be marked.
            self._add(computed_use(self._own_site().location, "lookup"), value)

    def kernel(
        self, operator: Any, namespace: Any, function: Any, kind: Kind = "kernel", key: Any = ""
    ) -> None:
        """Records a function that is registered for an operator under a dispatch key."""
        if self._evaluator.is_muted:
            return
        kind = "fake" if key in ("Meta", "meta") else kind
        use = self._use_of(operator, namespace)
        if use is None:
            name = self._evaluator.force(operator)
            if isinstance(name, str) and "::" in name:
                namespace = name.partition("::")[0]
            self._add(computed_use(self._own_site().location, kind, _known(namespace)), name)
            return
        use = self.with_function(use._replace(kind=kind), function, key)
        # A caller may supply the function, as it may the namespace.
        self._add(use, *(each for each in (namespace, function) if is_argument(each)))

    def with_function(self, use: Use, function: Any, key: Any) -> Use:
        use = self._evaluator.guards.applied_to(use, _dotted(use))
        # To register a function fails for no mismatch, so a `try` around that hides none.
        use = use._replace(dispatch_key=_known(key), doubt="")
        if described := describe_kernel(self._evaluator, function, use.kind):
            kernel, definition = described
            return use._replace(kernel=kernel, source=kernel.function, location=definition.location)
        return use._replace(reason="its function, or a decorator of that, cannot be followed")


def _known(namespace: Any) -> str:
    return namespace if isinstance(namespace, str) and not has_holes(namespace) else ""


def _dotted(use: Use) -> str:
    return f"torch.ops.{use.namespace}.{use.name}.{use.overload or 'default'}"
