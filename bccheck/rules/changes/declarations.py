"""Rules about how source declares an operator, where its schema need not have changed."""

from bccheck.rules.registry import CALLERS, EVERYONE, SAVED, Scope, Severity, define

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
