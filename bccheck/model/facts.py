"""What readers find in a file. Every command works from these plain, immutable facts."""

from collections.abc import Iterable
from enum import Enum, auto
from itertools import count, repeat
from typing import Literal, NamedTuple

from bccheck.common.matching import matches
from bccheck.model.conditions import Condition
from bccheck.model.location import Location, Piece, span_in
from bccheck.model.signatures import Call, CppKernel, PythonKernel
from bccheck.schema.model import CLASS_PREFIX
from bccheck.schema.names import OperatorName, in_namespace, is_unset_macro, name_of

TORCHSCRIPT_TAG = "torchscript"
"""Marks an operator of TorchScript's own registry, which takes more than the dispatcher does."""
CALLED_FROM_OUTSIDE = "its function is called from outside"
"""The condition of a declaration in a Python function that the tree is not seen to call."""
ANY_BACKEND = "any backend"
"""The dispatch key of a kernel that `custom_op` or its like registers, which serves no fake."""
IN_A_RUNTIME = "ExecuTorch"
"""The dispatch key of a kernel in the `op:` list of an ExecuTorch runtime."""

NATIVE_FUNCTIONS = "native_functions.yaml"
STRUCTURED = "structured "

ANY_CLASS = "?"
"""The owner of a method that is called on an object whose class is not known."""
UNLINKED_CLASS = "class."
"""Starts the name of an unknown type that is a C++ class, until linking finds its registration."""


class UnknownPart(NamedTuple):
    """What a partial schema lacks."""

    reason: str
    source: str
    """What was written in its place, by which the two sides are compared."""


class Site(NamedTuple):
    """Where in a source tree a declaration lives, in terms that are the same on both sides."""

    file: str
    branch: str = ""
    """The arms of `#if` or `if` around it, as written, which tell twins in one file apart."""
    condition: Condition = True
    """What a build must meet to have it."""


class CustomOpOptions(NamedTuple):
    """What `custom_op` was told beside the schema, which the two must agree on."""

    mutated: tuple[str, ...] | None
    """The names in `mutates_args`, if they are known and the schema was written by hand."""
    names_devices: bool
    may_be_out: bool
    """Whether it may have the tag `out`."""


class Declaration(NamedTuple):
    """One schema, on one line and with its namespace. A line of a dump has no site."""

    text: str
    path: str
    line: int
    site: Site | None = None
    tags: frozenset[str] = frozenset()
    pieces: tuple[Piece, ...] = ()
    """The source that it was made of, to find the place of one argument."""
    refusal: str = ""
    """Why PyTorch would not register it, where the text alone does not show that."""
    placeholder_namespace: str = ""
    """If the namespace is unknown, the name of the helper or variable that takes its place."""
    unknown_parts: tuple[UnknownPart, ...] = ()
    is_function_signature: bool = False
    """Whether it is only a function's signature, which unread code turns into the schema."""
    named_by_wrapper: tuple[str, ...] = ()
    """If a wrapper's first string was taken for the name: the wrapper's name and the function's."""
    custom_op: CustomOpOptions | None = None
    is_fallback: bool = False
    """Whether it runs only where the operator has been found missing."""
    static_of: str = ""
    """For a static method its class, as `namespace.Class`, which the schema does not show."""
    through: tuple[tuple[str, str], ...] = ()
    """The calls of Python helpers that lead to it, each as its file and its source."""
    repeats_namespace: bool = False
    """Whether Python's `Library.define` is given a name with the library's own namespace."""
    dispatch: tuple[tuple[str, str], ...] = ()
    """In `native_functions.yaml`, its dispatch keys with the names of their C++ functions. A
    structured kernel has `STRUCTURED` before its name."""
    bindings: tuple[str, ...] = ()
    """For ATen, what has a function of its name in Python, such as `torch` and `Tensor`."""
    column: int = 0
    """For a line of a dump, where the text starts."""

    @property
    def location(self) -> Location:
        return Location(self.path, self.line)

    @property
    def file(self) -> str:
        """Its file in the terms of a `Site`, or an empty string for a line of a dump."""
        return self.site.file if self.site else ""

    @property
    def name(self) -> OperatorName:
        name = name_of(self.text)
        return name._replace(owner=self.static_of) if self.static_of else name

    def in_namespace(self, namespace: str) -> "Declaration":
        if not self.static_of:
            return self._replace(text=in_namespace(self.text, namespace))
        owner = f"{namespace}.{self.static_of.partition('.')[2]}"
        text = self.text.replace(CLASS_PREFIX + self.static_of, CLASS_PREFIX + owner)
        return self._replace(text=text, static_of=owner)

    @property
    def has_unset_namespace(self) -> bool:
        return bool(self.placeholder_namespace) or is_unset_macro(self.name.namespace)

    @property
    def incomplete_reason(self) -> str:
        """Why the text is not the whole truth, if it is not. Such a schema is never dumped."""
        if self.placeholder_namespace:
            return f"its namespace is not known, so `{self.placeholder_namespace}` stands in for it"
        return self.unknown_parts[0].reason if self.unknown_parts else ""

    def locate(self, argument: str = "") -> Location:
        """The span of an argument, or with no name that of the schema."""
        pieces = (Piece(0, self.column, self.text),) if self.column else self.pieces
        return span_in(pieces, self.location, argument)


def one_a_line(texts: Iterable[str], path: str, column: int = 0) -> list[Declaration]:
    """Thousands are made at once, which tuple's own constructor does in half the time."""
    defaults = map(repeat, (Declaration._field_defaults | {"column": column}).values())
    rows = zip(texts, repeat(path), count(1), *defaults)
    return list(map(tuple.__new__, repeat(Declaration), rows))


class Unknown(NamedTuple):
    """A declaration whose schema cannot be known from text. `op` is empty if its name can't."""

    location: Location
    reason: str
    op: str = ""
    file: str = ""
    """Its file in the terms of a `Site`."""
    source: str = ""
    """What was written, without layout or comments. It differs between two sides if edited."""
    is_refused: bool = False
    """Whether the reason is one for which PyTorch would refuse it too."""
    is_whole_file: bool = False
    """Whether nothing of its file could be read."""
    is_partial: bool = False
    """Whether it is a part of a declaration, the rest of which is known and compared."""
    owner: str = ""
    """For a method its class, as `namespace.Class`. `op` is then `Class.method`."""
    is_compiled: bool = False
    """Whether it stands for the compiled libraries of a package."""
    could_be: str = "*"
    """If it has no name, a glob of the operators that it may declare."""

    @property
    def name(self) -> OperatorName:
        if self.owner:
            return OperatorName("", self.op.rpartition(".")[2], "", self.owner)
        return name_of(self.op)

    def may_declare(self, name: OperatorName) -> bool:
        """For one with no name. A class may be registered under any namespace."""
        return bool(name.owner) or not name.namespace or matches(self.could_be, name.packet)


def names_starting(namespace: str, start: str = "") -> str:
    """The glob of the operators that a schema with this start may be, in that library."""
    own, colons, name = start.strip().rpartition("::")
    namespace = own if colons else namespace
    if not namespace or is_unset_macro(namespace):
        return f"*::{name.partition('.')[0]}*" if colons else "*"
    return f"{namespace}::{name.partition('.')[0]}*"


class Handover(NamedTuple):
    """A C++ library that is passed to a function, or a file that is included in its block."""

    receiver: str
    namespace: str
    placeholder_namespace: str
    """Set when the giver is itself a helper, whose namespace is not yet known."""
    location: Location
    condition: Condition = True
    may_declare: bool = True
    """False for the library of a `TORCH_LIBRARY_IMPL`, which takes only kernels."""


class ClassName(NamedTuple):
    """A custom class, under its C++ name and as `namespace.Class`."""

    cpp_name: str
    owner: str


class Owner(NamedTuple):
    """A `TORCH_LIBRARY` block or a `"DEF"` library. A process may load only one for a namespace."""

    namespace: str
    location: Location


class Role(Enum):
    KERNEL = auto()
    """Implements the operator, or calls it through its C++ signature."""
    PYTHON_KERNEL = auto()
    NATIVE = auto()
    """A C++ function of the name that `dispatch:` gives. It may be another overload's."""
    DERIVATIVE = auto()
    """An entry of `derivatives.yaml`. Its `source` is the schema that it spells out."""
    AROUND = auto()
    """The backward of an `autograd.Function` whose forward calls it."""
    CALLER = auto()
    SCRIPTED = auto()
    EXPORTED = auto()
    EXECUTORCH = auto()
    LITE = auto()
    COMPILED = auto()
    """An AOTInductor package calls it through the dispatcher."""
    SHIM = auto()
    """An AOTInductor package calls it through PyTorch's C shim."""
    NAMED = auto()
    """A string names it, as in a converter's table."""
    FUNCTION = auto()
    """The public `torch.NAME` is called, which may be wrapped in Python."""
    LISTED = auto()
    """Named in a plain list, so it may be any of the above."""


Kind = Literal[
    "kernel", "fake", "call", "lookup", "backward", "setup", "decomposition", "converter", ""
]
"""What `bccheck uses` calls a use. It is empty for one that only matters under `--used-by`."""


IS_STRUCTURED = "it is structured"
MEANT_TO_FAIL = "it is meant to fail"
FALLS_THROUGH = "it falls through to the next kernel"
CANNOT_BREAK = (MEANT_TO_FAIL, FALLS_THROUGH)
"""The reasons for which a use is unchecked, and yet safe from any change of its schema."""


class Use(NamedTuple):
    """A kernel for an operator, or a call of it.

    An empty namespace or name is not known. An overload of None is left to PyTorch to choose.
    """

    namespace: str
    name: str
    overload: str | None
    role: Role
    location: Location
    call: Call | None = None
    by_position: frozenset[str] = frozenset()
    """An exported call names every argument; these were passed by position."""
    is_mangled: bool = False
    """In `at::_ops::add_Tensor` the overload is part of the name."""
    placeholder_namespace: str = ""
    """For a kernel in a C++ function that is handed its library, that function's name."""
    kernel: CppKernel | PythonKernel | None = None
    source: str = ""
    """The call as it is written, or the kernel's name."""
    is_guarded: bool = False
    """Whether it stands under `try` or a test for something of PyTorch's, and so may not run."""
    is_versioned: bool = False
    """Whether it stands under a test of a version, so that it need not fit every release."""
    is_alias: bool = False
    """Whether it only gives the operator another name. Calls through that are uses of their own."""
    is_at_import: bool = False
    """Whether it is looked up whenever its module is imported."""
    is_optional: bool = False
    """Whether its guard is about this very operator, so that it is not missed."""
    is_tentative: bool = False
    """Whether the name may be no operator's, so that it counts only where a schema has it."""
    follows_symint: bool = False
    """Whether it is listed under `symint:`, and so takes a `SymInt` where the schema does."""
    owner: str = ""
    """For a method its class, as `namespace.Class`."""
    results: int | None = None
    """How many results are taken from the call or the backward, if that can be seen."""
    needs_only_a_name: bool = False
    """Whether it is a registration that is never passed the arguments, as that of autocast."""
    marks_effect: bool = False
    """Whether it tells compilers that the operator has a side effect."""
    kind: Kind = "kernel"
    reason: str = ""
    """Why its reader could not make out its function or its arguments."""
    doubt: str = ""
    """Why a mismatch would only be a warning."""
    dispatch_key: str = ""
    formulas: tuple[str, ...] = ()
    """For an entry of `derivatives.yaml`, the arguments and returns that it has formulas for."""

    @property
    def operator(self) -> OperatorName:
        return OperatorName(self.namespace, self.name, self.overload or "", self.owner)

    @property
    def op(self) -> str:
        return str(self.operator)


class Requirement(NamedTuple):
    """Something in a model or in source that only some releases of PyTorch take."""

    op: str
    """The operator that it belongs to, if any."""
    what: str
    location: Location
    first: str
    """The first release that takes it, or an empty string if none does."""
    last: str = ""
    """The last one, if later ones do not."""


class Export(NamedTuple):
    """A name through which a file can register or use operators with no word of PyTorch's."""

    name: str
    target: tuple[str, ...] | None = None
    """For an alias, what follows `torch.ops` in the name that it stands for."""
    feeds: str = ""
    """If it feeds a computed declaration, the part of it that does, in `readers/feeding.py`."""
    home: str = ""
    """For such a name, the file that declares it."""

    @property
    def is_helper(self) -> bool:
        """Whether it is a function, class, object or macro that registers what it is given."""
        return self.target is None


class Exports(NamedTuple):
    """The names of the exports that one file may take."""

    helpers: frozenset[str] = frozenset()
    aliases: frozenset[str] = frozenset()
    feeding: frozenset[str] = frozenset()


class Helper(NamedTuple):
    """What a Python function registers, as far as that is known without a caller."""

    location: Location
    reading: "Reading"


class Reading(NamedTuple):
    """The facts of one file. The fields from `helpers` on tie it to other files."""

    declarations: tuple[Declaration, ...] = ()
    unknowns: tuple[Unknown, ...] = ()
    kernels: tuple[Use, ...] = ()
    calls: tuple[Use, ...] = ()
    names: tuple[Use, ...] = ()
    """The strings that may name operators."""
    requirements: tuple[Requirement, ...] = ()
    devices: frozenset[str] = frozenset()
    """The names that it gives to the device PrivateUse1."""
    helpers: tuple[Helper, ...] = ()
    followed: frozenset[Location] = frozenset()
    """The helpers, here or in other files, that this file calls. What they register is above."""
    handovers: tuple[Handover, ...] = ()
    receivers: frozenset[str] = frozenset()
    """The C++ functions here that take a library, and the name under which it is included."""
    libraries: tuple[Owner, ...] = ()
    classes: tuple[ClassName, ...] = ()
    quoted_schemas: tuple[Unknown, ...] = ()
    """Literals that look like schemas. They count if the tree has a computed declaration."""
    feeders: tuple[Unknown, ...] = ()
    """The statements from which a computed declaration may be made. They are only compared."""
    unreadable_imports: tuple[Unknown, ...] = ()
    exports: frozenset[Export] = frozenset()
    looked_up: frozenset[str] = frozenset()
    """The names that it sought in the headers that it includes."""
    files_read: tuple[str, ...] = ()
    """If it declares operators, the files that it opened."""

    @property
    def parts(self) -> "list[Reading]":
        """Itself, and what its helpers register."""
        return [self, *(helper.reading for helper in self.helpers)]

    def with_names(self, names: Iterable[Use]) -> "Reading":
        """Adds the strings that name operators, but for those that it declares or implements."""
        own = {kernel.operator for part in self.parts for kernel in part.kernels}
        own.update(each.name for part in self.parts for each in part.declarations)
        return self._replace(names=tuple(use for use in names if use.operator not in own))
