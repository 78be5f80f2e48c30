"""What a change does to a call that ExecuTorch, the lite interpreter or AOTInductor has stored."""

import pytest

from bccheck.commands.usage.runtimes import harm_of, why_unfit
from bccheck.model.facts import Role
from bccheck.model.signatures import Value
from bccheck.policy.profiles import Profile
from bccheck.schema.parser import parse
from tests.commands.helpers import X, stored, used_by

PTE, LITE, AOT = Role.EXECUTORCH, Role.LITE, Role.COMPILED
SUBJECTS = {PTE: "the ExecuTorch program", LITE: "the lite model", AOT: "the AOTInductor package"}
OUT = "Tensor x, int n=1, *, Tensor(a!) out"


def schema(arguments):
    return parse(f"d::f({arguments}) -> ()")


@pytest.mark.parametrize(
    ("use", "arguments", "reason"),
    [
        (stored(PTE, X, 1), "Tensor x, int n", ""),
        (stored(PTE, X), "Tensor x, int n=1", "holds 1 argument, but the schema has 2"),
        (stored(LITE, X), "Tensor x, int n=1", ""),
        (stored(LITE, X), "Tensor x, int n", "holds no value for `n`"),
        (stored(LITE, X, 1), "Tensor x", "holds 2 arguments, but the schema has 1"),
        (stored(LITE, X, 1), "Tensor x, ...", ""),
        (stored(LITE, X, X), OUT, ""),
        (stored(LITE, X, 2), OUT, "holds a value of kind int for `Tensor out`"),
        (stored(LITE, X), OUT, "holds no value for `x`"),
        (stored(LITE), "int n=1, *, Tensor(a!) out", "holds no value for `out`"),
        (stored(LITE, X, X), "int n=1, *, Tensor(a!) a, Tensor(b!) b", ""),
        (stored(LITE, X, X, X), "Tensor x, int n=1, *, Tensor(a!) a, Tensor(b!) b", ""),
        (stored(LITE, X), "*, Tensor(a!) out", ""),
        (stored(AOT, n=1, x=X), "Tensor x, int n", ""),
        (stored(AOT, x=X), "Tensor x, int? n", ""),
        (stored(AOT, x=X), "Tensor x, int n", "holds no value for `n`"),
        (stored(AOT, x=X, n=1), "Tensor x", "holds a value for `n`, which the schema lacks"),
        (stored(AOT)._replace(call=None), "Tensor x", ""),
    ],
)
def test_how_values_find_their_arguments(use, arguments, reason):
    assert why_unfit(use, schema(arguments)) == (reason and f"{SUBJECTS[use.role]} {reason}")


@pytest.mark.parametrize(
    ("written", "taken", "refused"),
    [
        ("float", [1.5, ...], [1, None]),
        ("Scalar", [1, 1.5, True], ["a"]),
        ("int?", [1, None], [1.5]),
        ("int[]", [[], [1, 2]], [1, [1, "a"]]),
        ("Device", ["cpu", 1], []),
        ("ScalarType", [1], [Value("ScalarType", 1)]),
        ("ScalarType[]?", [[1]], [[Value("ScalarType", 1)]]),
    ],
)
def test_no_value_is_converted(written, taken, refused):
    fitting = [v for v in taken + refused if not why_unfit(stored(PTE, v), schema(f"{written} n"))]
    assert fitting == taken


@pytest.mark.parametrize("written", ["Layout", "Layout?", "Layout[]"])
def test_compiled_code_keeps_an_enum_apart_from_an_integer(written):
    values = [[each] if "[" in written else each for each in (Value("Layout", 0), 0)]
    faults = [why_unfit(stored(AOT, n=each), schema(f"{written} n")) for each in values]
    assert list(map(bool, faults)) == [False, True]


LACKED = "holds a value for `n`, which the schema lacks"


@pytest.mark.parametrize(
    ("use", "old", "new", "message", "is_silent"),
    [
        (stored(PTE, 1), "int n", "int m", None, None),
        (stored(PTE, 1), "int n", "str n", "holds a value of kind int for `str n`", False),
        (stored(PTE, ...), "int n", "str n", "holds a value of the old type for `n`", False),
        (stored(PTE)._replace(call=None), "int n", "str n",
         "holds a value of the old type for `n`", False),
        (stored(PTE, 1), "Layout n", "ScalarType n", "holds a value of the old type for `n`", True),
        (stored(PTE, 1), "Scalar n", "int n", None, None),
        (stored(PTE, 1, 2), "int a, int b", "int b, int a",
         "passes its value for `a` as `b`", True),
        (stored(PTE, ..., ...), "int a, str b", "str b, int a",
         "passes its value for `a` as `b`", False),
        (stored(PTE, 1, 2, ...), "int a, int b, int c", "int b, int a, str c",
         "holds a value of the old type for `c`", False),
        (stored(LITE, 1), "int a, int b=1", "int b=1", "passes its value for `a` as `b`", True),
        (stored(LITE, 1), "int a, int b=1", "int a, int b=2",
         "leaves out `b`, so it gets the new default", True),
        (stored(LITE, 1, 1), "int a, int b=1", "int a, int b=2", None, None),
        (stored(LITE, 1), "int a, int b=1", "int a, int c=1", None, None),
        (stored(LITE, 1, 2), "int a, ...", "int b, ...", None, None),
        (stored(AOT, n=1), "int n", "int m=1", LACKED, False),
        (stored(AOT, n=X), "Tensor? n", "Tensor? m", LACKED, False),
        (stored(AOT, n=...), "float n", "float m=1.", LACKED, False),
        (stored(AOT, n=[1]), "int[] n", "int[] m=[]", LACKED, False),
        (stored(AOT, n=[1.5]), "float[] n", "float[] m=[]", LACKED, True),
        (stored(AOT, n=1.5), "float n", "float m=1.", LACKED, True),
        (stored(AOT, n=1.5), "float n", "float m=1.5", None, None),
        (stored(AOT, n=1.5), "float n", "", LACKED, True),
        # These were stored under yet another schema.
        (stored(PTE, 1, 2), "int a", "int b, int a", None, None),
        (stored(PTE, 1, 2), "int a", "str a", "holds 2 arguments, but the schema has 1", False),
        (stored(AOT, n=1.5), "", "int k=1", LACKED, True),
    ],
)  # fmt: skip
def test_what_becomes_of_a_stored_call(use, old, new, message, is_silent):
    expected = message and (f"{SUBJECTS[use.role]} {message}", is_silent)
    assert harm_of(use, schema(old), schema(new)) == expected


@pytest.mark.parametrize(
    ("use", "old", "new", "blamed"),
    [
        (stored(PTE, 1), "int a=1", "int b=1, int c=1", ["defaulted-argument-added"]),
        (stored(PTE, 1), "int a=1", "int a=2, int c=1", ["defaulted-argument-added"]),
        (stored(PTE, 1), "int a", "int a=2, int c=1", ["defaulted-argument-added"]),
        (stored(PTE, 1), "int a", "*, int a, int c=1", ["defaulted-argument-added"]),
        (stored(PTE, X), "Tensor(a!) x", "Tensor(b!) x, int c=1", ["defaulted-argument-added"]),
        (stored(LITE), "int a=1", "int a=2, int c=1", ["default-changed"]),
        (stored(AOT, a=1), "int a", "int b=1, int c=1", ["argument-renamed"]),
        (stored(AOT, a=1, b=1), "int a, int b=1", "int c, int b=2", ["argument-renamed"]),
        (stored(AOT, a=1, b=1), "int a, int b", "int c, *, int b", ["argument-renamed"]),
        (stored(AOT, a=1), "int a", "int a, int c=1", []),
    ],
)
def test_only_the_edits_that_a_runtime_sees_are_blamed(use, old, new, blamed):
    sides = f"({old}) -> ()", f"({new}) -> ()"
    findings = used_by([use], *sides).findings
    assert [(each.level, each.rule) for each in findings] == [("error", rule) for rule in blamed]
    assert all("saved" in each.breaks for each in findings)


def test_a_forward_finding_takes_no_blame_from_the_edit():
    sides = "(int a) -> ()", "(int a, int[] c=[0]) -> ()"
    findings = used_by([stored(PTE, 1)], *sides, profile=Profile(forward="warn")).findings
    assert [(each.level, each.rule) for each in findings] == [
        ("error", "defaulted-argument-added"),
        ("warning", "forward-incompatible"),
    ]


def test_a_changed_result_hits_every_model_at_its_own_level():
    (finding,) = used_by([stored(PTE, 1)], "(int a) -> int", "(int a) -> str").findings
    assert (finding.rule, finding.remarks) == ("return-type-changed", ())


@pytest.mark.parametrize(
    ("uses", "remark", "is_silent"),
    [
        ([stored(AOT, n=1.5), stored(AOT, n=2.5)], f"{SUBJECTS[AOT]} {LACKED}", True),
        ([stored(AOT, n=1.5), stored(AOT, n=...)], f"{SUBJECTS[AOT]} {LACKED}", True),
        ([stored(AOT, n=...)], f"{SUBJECTS[AOT]} {LACKED}", False),
        ([stored(AOT, n=...), stored(Role.EXPORTED, n=1.5)], f"{SUBJECTS[AOT]} {LACKED}", True),
        ([stored(AOT, n=1.5), stored(AOT, k=1)],
         f"{SUBJECTS[AOT]} {LACKED}; {SUBJECTS[AOT]} {LACKED.replace('`n`', '`k`')}", True),
    ],
)  # fmt: skip
def test_models_alone_decide_whether_a_break_is_silent(uses, remark, is_silent):
    (finding,) = used_by(uses, "(float n=1.) -> ()", "(float m=1.) -> ()").findings
    assert (finding.remarks, finding.silent) == ((remark,), is_silent)
