"""What a rule is, and the registry that `@rule` fills."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from bccheck.model.facts import Use
from bccheck.model.location import Edit, Location
from bccheck.schema.names import OperatorName

if TYPE_CHECKING:
    from bccheck.rules.compare.pairing import Entry
    from bccheck.rules.mending.sources import Sources

CALLERS, SAVED, KERNELS = "callers", "saved", "kernels"
EVERYONE = (CALLERS, SAVED, KERNELS)


class Severity(Enum):
    """A kind of finding. Profiles give each kind a level."""

    REJECTED = "PyTorch's check rejects it"
    RELABELLED = "PyTorch's check rejects it, but only a label differs"
    REPRINTED = "PyTorch's check rejects it, but only the printer differs"
    NAMED = "PyTorch's check rejects it, but only an exported program knew the old names"
    MISSED = "PyTorch's check passes it, but calls fail or change meaning"
    UNBOUND = "PyTorch's check does not look at it, but Python calls fail"
    RISKY = "PyTorch's check passes it, but some Python calls are affected"
    UNCERTAIN = "source alone cannot tell whether it breaks anybody"
    SIGNATURE = "calls keep working, but the C++ signature changes"
    HARMLESS = "nobody breaks"
    FORWARD = "new programs may not run on an old runtime"
    INVALID = "it fails in PyTorch, whatever came before it"
    MISMATCH = "a kernel, fake or call fails against the schema in the same tree"
    DOUBTFUL = "a kernel, fake or call may fail, depending on the build or on what cannot be seen"
    SUSPECT = "it is probably a mistake"


class Scope(Enum):
    """What a rule looks at."""

    SCHEMAS = auto()
    """An old and a new schema. The example is schemas, one a line."""
    SOURCES = auto()
    """How two source trees declare an operator. The example is files."""
    USES = auto()
    """The kernels and calls of two source trees. The example is files."""
    LINT = auto()
    """One side alone. The example is files, and has no old side."""


class Rule(NamedTuple):
    id: str
    severity: Severity
    breaks: tuple[str, ...]
    summary: str
    explanation: str
    old: tuple[str, ...]
    new: tuple[str, ...]
    fix: str
    silent: bool = False
    scope: Scope = Scope.SCHEMAS
    needs_compile: bool = False
    """Whether it is off without `--compile`."""
    mend: Callable[[Problem, Sources], Fix] | None = None
    """Makes the edits for one of its problems. It is called only for those that are reported."""


class Fix(NamedTuple):
    edits: Sequence[Edit] = ()
    is_safe: bool = False
    """Whether the program can mean nothing else."""


class Origin:
    """What a problem was found in. It has no part in whether two problems are the same."""

    def __init__(self, entry: Entry, use: Use | None = None) -> None:
        self.entry = entry
        self.use = use

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Origin)

    def __hash__(self) -> int:
        return 0


class Problem(NamedTuple):
    """What a rule finds where there is no pair of schemas to point at."""

    name: OperatorName | None
    message: str
    location: Location | None
    text: str | None = None
    """The schema, or what was written in its place."""
    old_location: Location | None = None
    old_text: str | None = None
    severity: Severity | None = None
    """Set where this case is milder than the rule's usual one."""
    subject: str = ""
    """The kernel or call that it is about, by which it is known again on the other side."""
    witness: str | None = None
    complaint: str = ""
    """For a mismatch, the message without the place of the schema."""
    fix: str = ""
    """Set where the rule's usual advice does not apply."""
    argument: str = ""
    formerly: str = ""
    """The rule that earlier releases reported it under, whose levels and entries still hold."""
    origin: Origin | None = None
    """Set where the rule's `mend` applies."""

    @property
    def found_in(self) -> tuple[Use, Entry]:
        """The use and the declaration that a mismatch is between."""
        assert self.origin and self.origin.use
        return self.origin.use, self.origin.entry


RULES: dict[str, Rule] = {}
_Detect = Callable[[Any], Iterable[Any]]
_Detector = TypeVar("_Detector", bound=_Detect)
_DETECTORS: dict[Scope, list[tuple[Rule, _Detect]]] = {scope: [] for scope in Scope}


def define(
    id: str,
    severity: Severity,
    breaks: tuple[str, ...] = (),
    *,
    doc: str,
    old: str = "",
    new: str,
    **details: Any,
) -> Rule:
    """Registers a rule. `old` and `new` are its example, and `details` the other fields of `Rule`.

    Where the example is files, a comment such as `// ops.cpp` or `# ops.py` starts each one.
    """
    summary, _, explanation = (" ".join(part.split()) for part in doc.partition("\n\n"))
    examples = tuple(old.splitlines()), tuple(new.splitlines())
    RULES[id] = Rule(id, severity, breaks, summary, explanation, *examples, **details)
    return RULES[id]


def rule(
    id: str, severity: Severity, breaks: tuple[str, ...] = (), **details: Any
) -> Callable[[_Detector], _Detector]:
    """Registers a function as a rule, as `define` does. Its docstring is the manual."""

    def register(detect: _Detector) -> _Detector:
        defined = define(id, severity, breaks, doc=detect.__doc__ or "", **details)
        _DETECTORS[defined.scope].append((defined, detect))
        return detect

    return register


def detectors(scope: Scope) -> Sequence[tuple[Rule, _Detect]]:
    """The functions under `@rule` that have been imported, in the order of their definition."""
    return _DETECTORS[scope]
