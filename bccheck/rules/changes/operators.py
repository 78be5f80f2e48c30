"""Rules about whole operators and how source declares them. Other modules apply these."""

from bccheck.rules.registry import CALLERS, EVERYONE, SAVED, Scope, Severity, define

REMOVED = define(
    "operator-removed",
    Severity.REJECTED,
    EVERYONE,
    old="demo::scan(Tensor x) -> Tensor\ndemo::fold(Tensor x) -> Tensor",
    new="demo::scan(Tensor x) -> Tensor",
    fix="restore and deprecate it, or mark it internal if only you use it",
    doc="""An operator or overload is gone.

    Calls fail, saved programs that hold it do not load, and kernels for it have no schema.
    If it looks renamed or moved, the finding says where it probably went.""",
)

ADDED = define(
    "operator-added",
    Severity.HARMLESS,
    (),
    old="demo::scan(Tensor x) -> Tensor",
    new="demo::scan(Tensor x) -> Tensor\ndemo::fold(Tensor x) -> Tensor",
    fix="nothing to do",
    doc="""An operator or overload is new.

    Only `bccheck diff` lists it.""",
)

CAPTURED = define(
    "overload-captures-calls",
    Severity.RISKY,
    (CALLERS, SAVED),
    silent=True,
    old="demo::scan.a(Tensor x, int n) -> Tensor\ndemo::scan.b(Tensor x, float n) -> Tensor",
    new="demo::scan.a(Tensor x, int n) -> Tensor\ndemo::scan.c(Tensor x, Scalar n) -> Tensor\n"
    "demo::scan.b(Tensor x, float n) -> Tensor",
    fix="declare the wider overload after the ones whose calls it would take",
    doc="""A call that names no overload now reaches another one.

    PyTorch tries overloads in the order of registration and takes the first that binds, so a
    new or widened overload can take calls from a later one, TorchScript's included. So can one
    that moves up. A sorted dump of 20 lines or more has lost that order: a new overload is then
    taken to come last, and the finding for a widened one has no witness.""",
)

REPRINTED = define(
    "printer-changed",
    Severity.REPRINTED,
    (),
    old="demo::scan(Tensor x, int[] pad=[3, 3]) -> Tensor",
    new="demo::scan(Tensor x, int[] pad=3) -> Tensor",
    fix="use the standard profile, or make both snapshots in the same way",
    doc="""The two sides differ only in what PyTorch's printer left out.

    Before 1.13 it dropped annotations on list elements, and it still drops the length of a
    list of equal integers. Only the `torch` profile reports this, to keep PyTorch's verdict.""",
)

FORWARD = define(
    "forward-incompatible",
    Severity.FORWARD,
    (SAVED,),
    old="demo::scan(Tensor x, int step) -> Tensor",
    new="demo::scan(Tensor x, int step=1) -> Tensor",
    fix="add only arguments with a default that is no list, after the others and before any out",
    doc="""A program made with the new schema may not run on a runtime that has the old one.

    This is PyTorch's `check_forward_compatible_with`, applied to each old schema when
    `--forward` is `warn` or `error`. Like PyTorch, it also reports a removed operator.""",
)

_SCAN = 'TORCH_LIBRARY(demo, m) { m.def("scan(Tensor x) -> Tensor"); }'

CONDITION_ADDED = define(
    "build-condition-added",
    Severity.UNCERTAIN,
    EVERYONE,
    scope=Scope.SOURCES,
    old=f"// ops.cpp\n{_SCAN}",
    new=f"// ops.cpp\n#ifndef USE_ROCM\n{_SCAN}\n#endif",
    fix="declare the operator in every build, and put only its kernel under the condition",
    doc="""An operator is now declared in fewer builds.

    It stands under an `#if` or an `if` that does not follow from the old one. For the builds that
    do not meet the condition, the operator was removed.""",
)

TWIN_REMOVED = define(
    "twin-removed",
    Severity.UNCERTAIN,
    EVERYONE,
    scope=Scope.SOURCES,
    old=f"// cpu.cpp\n{_SCAN}\n// gpu.cpp\n{_SCAN}",
    new=f"// cpu.cpp\n{_SCAN}",
    fix="make sure that every build which had the operator still compiles a file that declares it",
    doc="""An operator left one of the files that declared it.

    Two files that declare one operator often belong to two builds, and then one of those builds
    has lost it.""",
)

BINDING_REMOVED = define(
    "binding-removed",
    Severity.UNBOUND,
    (CALLERS,),
    scope=Scope.SOURCES,
    old="# ops.yaml\n- func: scan(Tensor self) -> Tensor\n  variants: function, method",
    new="# ops.yaml\n- func: scan(Tensor self) -> Tensor\n  variants: function",
    fix="keep the variant and the module, or deprecate the old spelling first",
    doc="""An entry of `native_functions.yaml` lost a variant, or moved to another `python_module`.

    Its schema stays, but Python calls such as `x.scan()` or `torch.scan(x)` no longer reach it.""",
)

UNKNOWN_EDITED = define(
    "unknown-edited",
    Severity.UNCERTAIN,
    (CALLERS, SAVED),
    scope=Scope.SOURCES,
    old='// ops.cpp\nTORCH_LIBRARY(demo, m) { m.def("scan_{{ kind }}(Tensor x) -> Tensor"); }',
    new='// ops.cpp\nTORCH_LIBRARY(demo, m) { m.def("scan_{{ kind }}(Tensor y) -> Tensor"); }',
    fix="check this change yourself, or compare dumps of two builds",
    doc="""A declaration that cannot be read was edited.

    Its schema is unknown on at least one side, so bccheck cannot say whether the edit is safe.
    Edits beside it, and changes of layout, do not count.""",
)
