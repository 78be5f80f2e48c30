"""What lint's rules look at."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter

from bccheck.common.matching import group
from bccheck.model.facts import NATIVE_FUNCTIONS, TORCHSCRIPT_TAG, Declaration, Role, Unknown, Use
from bccheck.model.signatures import CppKernel, Parameter, PythonKernel, gradients_in
from bccheck.model.snapshot import PYTORCHS_NAMESPACES, Snapshot, is_pytorchs
from bccheck.rules.compare.calls import positional_in
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.linting.cpp_types import misfit
from bccheck.rules.registry import Origin, Problem, Severity
from bccheck.schema.model import Argument, Schema
from bccheck.schema.names import OperatorName, is_unset_macro
from bccheck.schema.parser import parse


class Side:
    """The facts of all the inputs together, with every schema parsed.

    `references` have the schemas of operators that the inputs use but that others declare. With
    `only`, operators of any other bare name are left out, as a change cannot have touched them.
    """

    def __init__(
        self,
        snapshots: Sequence[Snapshot],
        references: Sequence[Snapshot] = (),
        only: set[str] | None = None,
    ) -> None:
        declared = [each for snapshot in snapshots for each in snapshot.declarations]
        self.entries = [
            Entry(each, parse(each.text))
            for each in declared
            if only is None or each.name.name in only
        ]
        self.malformed = [each for snapshot in snapshots for each in snapshot.malformed]
        self.unknowns = [each for snapshot in snapshots for each in snapshot.unknowns]
        self.libraries = [each for snapshot in snapshots for each in snapshot.libraries]
        self.devices = {name for snapshot in (*snapshots, *references) for name in snapshot.devices}
        uses = _once(use for snapshot in snapshots for use in snapshot.uses)
        self.uses = [use for use in uses if use.name and (only is None or use.name in only)]
        self.nameless = [use for use in uses if not use.name]
        """The uses whose operator cannot be told."""
        self._meant: dict[tuple[str, str, str | None], list[Entry]] = {}
        self._own = {entry.declaration for entry in self.entries}
        self._referred = [each for snapshot in references for each in snapshot.declarations]
        self._elsewhere = [each.elsewhere for each in snapshots if each.elsewhere]
        self.owned = {each.namespace for each in self.libraries}
        """The namespaces whose operators should all be known."""
        self.owned.update(each.name.namespace for each in self._referred)
        self.namespaces = self.owned | (
            {each.name.namespace for each in declared} - PYTORCHS_NAMESPACES
        )
        """Those, and the ones that the tree has only fragments of."""
        self.is_pytorch = any(each.path.endswith(NATIVE_FUNCTIONS) for each in declared)
        placed = ((each.path, each.site.file) for each in declared if each.site)
        self._folder = next((path.removesuffix(file) for path, file in placed), "")
        self.uses = self._with_definitions_chosen(self.uses)

    def file_of(self, use: Use) -> str:
        """Its path without the input's own folder, in which two sides may differ."""
        return use.location.path.removeprefix(self._folder)

    def _with_definitions_chosen(self, uses: list[Use]) -> list[Use]:
        """Of the functions that have the name of a `dispatch:` kernel, the one that is meant."""
        native = [use for use in uses if use.role is Role.NATIVE and use.kernel]
        fitting = [use for use in native if self._fits_natively(use)]
        taken = {use.location for use in fitting}
        chosen = {(use.op, use.dispatch_key): use for use in reversed(fitting)}
        for key, same in group(native, lambda use: (use.op, use.dispatch_key)).items():
            if key not in chosen:
                # The overloads with no `dispatch:` have functions of their own name too.
                own = (u for u in same if u.location not in taken and not self._fits_a_namesake(u))
                reason = "the only functions of its name are other overloads'"
                chosen[key] = next(own, None) or same[0]._replace(kernel=None, reason=reason)
        others = (use for use in uses if use.role is not Role.NATIVE or not use.kernel)
        return [*others, *chosen.values()]

    def _fits_natively(self, use: Use) -> bool:
        assert isinstance(use.kernel, CppKernel)
        return any(not misfit(use.kernel, entry.schema) for entry in self.meant_by(use))

    def _fits_a_namesake(self, use: Use) -> bool:
        name = use.source.removesuffix("_symint").removesuffix("_out")
        return self._fits_natively(use._replace(name=name, overload=None))

    @cached_property
    def _by_name(self) -> dict[str, list[Declaration]]:
        declarations = [*(entry.declaration for entry in self.entries), *self._referred]
        if self._elsewhere:  # A test may stand in for an operator, with any schema.
            known = {each.name for each in declarations}
            others = (each for side in self._elsewhere for each in side.declarations)
            declarations += (each for each in others if each.name not in known)
        return group(declarations, lambda declaration: declaration.name.name)

    @cached_property
    def _unread(self) -> dict[str, list[Unknown]]:
        """By their bare names, and under an empty one those that have none."""
        unknowns = [*self.unknowns, *(each for side in self._elsewhere for each in side.unknowns)]
        for declaration, problem, _ in self.malformed:
            unknowns.append(Unknown(declaration.location, problem, str(declaration.name)))
        return group((each for each in unknowns if not each.is_partial), lambda u: u.name.name)

    def is_unread(self, use: Use) -> bool:
        """Whether a declaration that has its name, but could not be read, may be the one meant."""
        return any(_may_mean(use, each.name) for each in self._unread.get(use.name, ()))

    def may_be_unread(self, use: Use) -> bool:
        """Whether any declaration that could not be read may be the one meant."""
        nameless = self._unread.get("", ())
        return self.is_unread(use) or any(each.may_declare(use.operator) for each in nameless)

    def meant_by(self, use: Use) -> list[Entry]:
        """Every declaration that a use may mean, in any build.

        Where the namespace of either is not known the name decides, if nothing fits better.
        """
        key = use.namespace, use.name, use.overload
        if key not in self._meant:
            named = [each for each in self._by_name.get(use.name, ()) if not each.name.owner]
            found = [each for each in named if each.name.namespace == use.namespace]
            if not found and not is_pytorchs(use.namespace):
                is_unset = not use.namespace or is_unset_macro(use.namespace)
                found = [each for each in named if is_unset or each.has_unset_namespace]
            found = [each for each in found if use.overload in (None, each.name.overload)]
            self._meant[key] = [Entry(each, parse(each.text)) for each in found]
        return self._meant[key]

    @cached_property
    def judged(self) -> list[tuple[Use, list[Entry]]]:
        """Each use that can be held to the tree's schemas, with those that it may mean."""
        pairs = ((use, self.meant_by(use)) for use in self.uses if not self._why_unjudged(use))
        return [pair for pair in pairs if pair[1]]

    def implementations(self) -> Iterator[tuple[Use, CppKernel | PythonKernel, list[Entry]]]:
        """The judged uses whose functions are passed the operator's arguments.

        A function for a whole packet comes with the overloads of which it must fit one.
        """
        for use, entries in self.judged:
            if use.kernel is not None and use.kind not in ("backward", "setup"):
                plain = [each for each in entries if _is_plain_overload(each)]
                yield use, use.kernel, plain if use.overload is None and plain else entries

    def _why_unjudged(self, use: Use) -> str:
        if not use.name or use.role is Role.AROUND:  # The second is held to its own forward.
            return use.reason
        entries = self.meant_by(use)
        if self.is_unread(use):
            return "the schema of its operator cannot be read"
        if not entries:
            return "no input declares its operator; another package or a generator may"
        is_ours = any(entry.declaration in self._own for entry in entries)
        if not is_ours and (use.is_versioned or (use.is_guarded and use.role is Role.CALLER)):
            return "it stands under a test or a `try`, and may be meant for another release"
        # TorchScript's registry and other packages add overloads to what source declares.
        is_whole = any(not each.schema.overload or not each.declaration.site for each in entries)
        if use.call and use.overload is None and not is_whole:
            return "it names no overload, and another package may supply the default one"
        return use.reason

    def why_unchecked(self, use: Use) -> str:
        """Why a wrong number of arguments, or for a look-up a removal, would not be reported."""
        if reason := self._why_unjudged(use):
            return reason
        entries = self.meant_by(use)
        if use.kind == "lookup":
            return "it is ready for its operator to be missing" if use.is_guarded else ""
        if isinstance(use.kernel, PythonKernel) and use.kind == "backward":
            if all(gradients_in(result) is None for result in use.kernel.results):
                return "the gradients that it returns cannot be counted"
            if use.role is Role.AROUND:
                return ""
        is_forwarded = getattr(use.kernel, "taken_by_wrapper", None) is not None
        if not is_forwarded and any(each.declaration.is_function_signature for each in entries):
            return "the code that makes the schema of its operator cannot be followed"
        if any(entry.schema.is_vararg for entry in entries):
            return "its operator takes any arguments"
        if use.call and use.call.is_open:
            return "it passes arguments with `*` or `**`"
        is_open = isinstance(use.kernel, PythonKernel) and use.kernel.takes_more
        if is_open and use.kind not in ("backward", "setup"):
            return "its function takes `*args`"
        return ""

    def listed(self) -> list[Use]:
        """Every registration, and the calls of the namespaces that the inputs have a part in."""
        has_unset = any(entry.declaration.has_unset_namespace for entry in self.entries)

        def is_listed(use: Use) -> bool:
            is_registered = use.kind not in ("call", "lookup") and use.role is not Role.AROUND
            if is_registered or use.namespace in ("", *self.namespaces):
                return bool(use.kind)
            if use.name:
                return bool(self.meant_by(use)) or self.is_unread(use)
            return has_unset and not is_pytorchs(use.namespace)

        return sorted(filter(is_listed, [*self.uses, *self.nameless]), key=attrgetter("location"))


def _once(uses: Iterable[Use]) -> list[Use]:
    """A helper gives its uses with each caller, and an included file with its includer too."""
    distinct: dict[Hashable, Use] = {}
    for use in uses:
        place = use.location, use.location.column, use.location.end_column
        key = place, use.operator, use.kind, use.dispatch_key, use.source, use.marks_effect
        if key not in distinct or distinct[key].reason:
            distinct[key] = use
    return list(distinct.values())


def has_out(entry: Entry) -> bool:
    return any(argument.is_out for argument in entry.schema.arguments)


def _is_plain_overload(entry: Entry) -> bool:
    return not has_out(entry) and TORCHSCRIPT_TAG not in entry.declaration.tags


def is_named_by(use: Use, entry: Entry) -> bool:
    """Whether it is the very overload that the use names, or else the default one."""
    return entry.schema.overload == (use.overload or "")


def less_what_wrappers_take(kernel: PythonKernel, schema: Schema) -> Schema:
    arguments = schema.arguments[kernel.taken_by_wrapper or 0 :]
    if kernel.is_in_out_wrapper:
        arguments = tuple(each for each in arguments if not each.is_out)
    return schema._replace(arguments=arguments)


def arguments_by_parameter(
    kernel: PythonKernel, schema: Schema
) -> Iterator[tuple[Parameter, Argument]]:
    positional = positional_in(schema)
    slots = [parameter for parameter in kernel.parameters if parameter.by_position]
    yield from zip(slots, positional, strict=False)
    named = {parameter.name: parameter for parameter in kernel.parameters if parameter.by_name}
    for argument in schema.arguments[len(positional) :]:
        if argument.name in named:
            yield named[argument.name], argument


def may_be_left_out(argument: Argument, schema: Schema) -> bool:
    """Whether the dispatcher passes it to a Python function only if it differs from its default."""
    if argument.keyword_only:
        return argument.default is not None
    positional = positional_in(schema)
    return all(each.default for each in positional[positional.index(argument) :])


def _may_mean(use: Use, name: OperatorName) -> bool:
    is_unset = not name.namespace or is_unset_macro(name.namespace)
    is_in_reach = name.namespace == use.namespace or (is_unset and not is_pytorchs(use.namespace))
    return is_in_reach and use.overload in (None, name.overload)


def problem_with(entry: Entry, message: str, argument: str = "") -> Problem:
    """A problem at a declaration, or at the line of one of its arguments."""
    declaration = entry.declaration
    place = declaration.locate(argument)
    return Problem(
        declaration.name, message, place, declaration.text, argument=argument, origin=Origin(entry)
    )


def problem_of(use: Use, entry: Entry, message: str) -> Problem:
    """A problem at the line to mend, with the schema's line beside it."""
    declaration, doubt = entry.declaration, doubt_of(use, entry)
    placed = f"{message}{f', {doubt}' if doubt else ''} (the schema is at {declaration.location})"
    problem = Problem(
        declaration.name, placed, use.location, declaration.text, origin=Origin(entry, use)
    )
    severity = Severity.DOUBTFUL if doubt else None
    return problem._replace(subject=use.source, complaint=message, severity=severity)


def warning_of(use: Use, entry: Entry, message: str) -> Problem:
    """The same, for what is no certain failure."""
    return problem_of(use, entry, message)._replace(severity=Severity.DOUBTFUL)


def doubt_of(use: Use, entry: Entry) -> str:
    """What a mismatch rests on that source does not show, as a clause, or an empty string."""
    declared = entry.schema.namespace
    if declared == use.namespace:
        return use.doubt
    unset, known = use.namespace or use.placeholder_namespace, declared
    if entry.declaration.has_unset_namespace and use.namespace:
        unset, known = declared, use.namespace
    if is_unset_macro(unset):
        return f"if the macro `{unset}` stands for `{known}`; set it in the config to be sure"
    return f"if the library of `{unset}` is that of `{known}`"


def describe_foreign_device(name: str) -> str:
    return f"`{name}` is no device, unless a backend that is loaded has taken that name"


def example(*schemas: str, cpp: str = "", python: str = "") -> str:
    """A rule's example: a C++ file that declares these schemas, and perhaps a use of them."""
    calls = [f'  m.def("{schema}");' for schema in schemas]
    lines = ["// ops.cpp", "TORCH_LIBRARY(demo, m) {", *calls, "}", *cpp.splitlines()]
    if python:
        lines += ["# ops.py", "import torch", *python.splitlines()]
    return "\n".join(lines)
